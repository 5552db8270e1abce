package dev.allot.oracle;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/**
 * Takes a case through its time, a second at a step. All requests of a second are made before any heartbeat, and the
 * nodes then heartbeat in turn until nothing more starts. So a job gains nothing by the speed of its master.
 */
final class Run {
  /** A request that waits for a better node counts the offers that it misses, so one quiet turn is not the end. */
  private static final int QUIET_TURNS = 3;

  private final Case given;
  private final Cluster cluster;
  private final ResourceScheduler scheduler;
  private final Driver driver;
  private final List<Application> applications = new ArrayList<>();
  private int killed;
  private int lastKill;
  private String fault = "";
  private long nanos;

  Run(Case given, Cluster cluster) throws IOException, YarnException {
    this.given = given;
    this.cluster = cluster;
    scheduler = cluster.getResourceScheduler();
    driver = scheduler instanceof FairScheduler fair
        ? new FairDriver(fair) : new CapacityDriver((CapacityScheduler) scheduler, cluster.clock());
    for (Case.Nodes group : given.nodes()) {
      cluster.add(group);
    }
    for (Case.Job job : given.jobs()) {
      applications.add(new Application(job, applications.size() + 1, cluster));
    }
  }

  Answer finish() {
    List<Answer.Look> looks = new ArrayList<>();
    for (int now = 0; looks.size() < given.looks().size(); now++) {
      step(now);
      if (given.looks().contains(now)) {
        List<Answer.Queue> queues = driver.describeQueues();
        looks.add(new Answer.Look(queues, applications.stream().map(app -> app.describe(driver)).toList()));
      }
    }
    return new Answer(VersionInfo.getVersion(), "", looks, lastKill, fault, nanos);
  }

  void step(int now) {
    cluster.setTime(now);
    int reserved = scheduler.getRootQueueMetrics().getReservedContainers();
    preempt(now);
    cluster.events.deliver();
    boolean hasChanged = noteKills(now) || reserved != scheduler.getRootQueueMetrics().getReservedContainers();
    if (hasChanged) {
      collect(now);
    }
    for (int i = 0; i < applications.size(); i++) {
      if (given.jobs().get(i).at() == now) {
        applications.get(i).submit();
        hasChanged = true;
      }
      hasChanged |= applications.get(i).tend(now);
    }
    if (hasChanged) {
      heartbeatUntilQuiet();
      collect(now);
    }
  }

  /** Like Hadoop's own monitor, this skips a round that fails. */
  private void preempt(int now) {
    try {
      driver.preempt(now);
    } catch (RuntimeException thrown) {
      fault = thrown.toString();
    }
  }

  private boolean noteKills(int now) {
    int before = killed;
    killed = applications.stream().mapToInt(Application::killed).sum();
    if (killed > before) {
      lastKill = now;
    }
    return killed > before;
  }

  private void collect(int now) {
    applications.forEach(application -> application.collect(now));
  }

  private void heartbeatUntilQuiet() {
    int quiet = 0;
    while (quiet < QUIET_TURNS) {
      long before = started();
      long spent = heartbeat();
      if (started() == before) {
        quiet++;
      } else {
        quiet = 0;
        nanos += spent;
      }
    }
  }

  /** Has each node heartbeat once, and returns the time that the scheduler itself has taken. */
  private long heartbeat() {
    long spent = -System.nanoTime();
    driver.update();
    for (RMNode node : cluster.nodes) {
      scheduler.handle(new NodeUpdateSchedulerEvent(node));
    }
    spent += System.nanoTime();
    cluster.events.deliver();
    return spent;
  }

  private long started() {
    return cluster.nodes.stream().mapToLong(node -> scheduler.getSchedulerNode(node.getNodeID()).getNumContainers())
        .sum();
  }
}
