package dev.allot.oracle;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.webapp.WebApp;

/**
 * Runs a small history of applications, and saves what the ResourceManager's web server then answers. Hadoop counts
 * resource-seconds by the machine's clock, so this takes as long as the history does.
 *
 * <p>The one argument is a directory with history.json and the scheduler's file. The README of
 * internal/host/sim/testdata/replay says what they hold, and what is written beside them.
 */
public final class History {
  private static final String LOOPBACK = InetAddress.getLoopbackAddress().getHostAddress();
  private static final int TICKS_PER_SECOND = 5;
  private static final int HEARTBEATS_PER_TICK = 8;

  /** Fails and kills give a second by a job's name. The last node is lost before any job arrives. */
  record Script(
      String scheduler, Map<String, String> settings, List<Case.Nodes> nodes, List<Case.Job> jobs,
      Map<String, Integer> fails, Map<String, Integer> kills, List<Integer> downloads) { }

  /** What the answers do not tell: the megabytes in use and the containers that wait, in the middle of each second. */
  record Truth(List<Long> usedMB, List<Integer> waiting) { }

  /** A cluster that has a web server, and no other. */
  private static final class WebCluster extends Cluster {
    WebCluster() throws IOException {
      super();
    }

    URI serve() {
      startWepApp();
      try {
        WebApp server = (WebApp) FieldUtils.readField(this, "webApp", true);
        return URI.create("http://" + LOOPBACK + ":" + server.port() + "/ws/v1/cluster/");
      } catch (IllegalAccessException thrown) {
        throw new IllegalStateException(thrown);
      }
    }
  }

  private final Script script;
  private final Cluster cluster;
  private final AbstractYarnScheduler<?, ?> scheduler;
  private final Driver driver;
  private final List<Application> applications = new ArrayList<>();
  private final Truth truth = new Truth(new ArrayList<>(), new ArrayList<>());

  private History(Script script, Cluster cluster) throws IOException, YarnException {
    this.script = script;
    this.cluster = cluster;
    scheduler = (AbstractYarnScheduler<?, ?>) cluster.getResourceScheduler();
    driver = scheduler instanceof FairScheduler fair
        ? new FairDriver(fair) : new CapacityDriver((CapacityScheduler) scheduler, cluster.clock());
    for (Case.Nodes group : script.nodes()) {
      cluster.add(group);
    }
    RMNode lost = cluster.nodes.remove(cluster.nodes.size() - 1);
    cluster.events.send(new RMNodeEvent(lost.getNodeID(), RMNodeEventType.EXPIRE));
    // The web server fails on a node whose heartbeats have not told its utilization.
    ResourceUtilization idle = ResourceUtilization.newInstance(0, 0, 0);
    cluster.nodes.forEach(node -> scheduler.getSchedulerNode(node.getNodeID()).setNodeUtilization(idle));
    for (Case.Job job : script.jobs()) {
      applications.add(new Application(job, applications.size() + 1, cluster));
    }
  }

  /** Takes the directory. */
  public static void main(String[] arguments) throws IOException, InterruptedException, YarnException {
    Path directory = Path.of(arguments[0]);
    ObjectMapper json = new ObjectMapper();
    for (Class<?> type : List.of(List.class, Map.class, String.class)) {
      json.configOverride(type).setSetterInfo(JsonSetter.Value.forValueNulls(Nulls.AS_EMPTY));
    }
    Script script = json.readValue(directory.resolve("history.json").toFile(), Script.class);
    Map<String, String> settings = new HashMap<>(script.settings());
    settings.put(YarnConfiguration.RM_WEBAPP_ADDRESS, LOOPBACK + ":0");
    settings.put(YarnConfiguration.RM_AM_MAX_ATTEMPTS, "1");
    String policy = Files.readString(directory.resolve(script.scheduler() + "-scheduler.xml"));
    Map<String, Object> given =
        Map.of("scheduler", script.scheduler(), "policy", policy, "settings", settings, "jobs", script.jobs());
    try (WebCluster cluster = new WebCluster()) {
      cluster.load(json.convertValue(given, Case.class));
      History history = new History(script, cluster);
      history.run(cluster.serve(), directory);
      json.writeValue(directory.resolve("truth.json").toFile(), history.truth);
    }
  }

  private void run(URI server, Path directory) throws IOException, InterruptedException {
    // The first answer takes seconds, which must not fall within the history.
    download(server.resolve("apps"), directory.resolve("apps-0.json"));
    download(server.resolve("nodes"), directory.resolve("nodes.json"));
    long start = System.currentTimeMillis();
    int end = script.downloads().get(script.downloads().size() - 1);
    for (int tick = 0; tick <= end * TICKS_PER_SECOND; tick++) {
      Thread.sleep(Math.max(start + tick * 1000L / TICKS_PER_SECOND - System.currentTimeMillis(), 0));
      int now = tick / TICKS_PER_SECOND;
      if (tick % TICKS_PER_SECOND == 0) {
        if (script.downloads().contains(now)) {
          download(server.resolve("apps"), directory.resolve("apps-" + now + ".json"));
        }
        beginSecond(now);
      }
      step(now);
      if (tick % TICKS_PER_SECOND == TICKS_PER_SECOND / 2) {
        noteTruth();
      }
    }
  }

  private static void download(URI address, Path file) throws IOException, InterruptedException {
    HttpClient client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
    HttpRequest request = HttpRequest.newBuilder(address).header("Accept", "application/json").build();
    HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) {
      throw new IOException(address + " has answered " + response.statusCode() + ": " + response.body());
    }
    Files.writeString(file, response.body());
  }

  private void beginSecond(int now) throws IOException, InterruptedException {
    cluster.setTime(now);
    driver.preempt(now);
    for (int i = 0; i < applications.size(); i++) {
      Case.Job job = script.jobs().get(i);
      Application application = applications.get(i);
      if (job.at() == now) {
        application.submit();
      }
      if (script.fails().getOrDefault(job.name(), -1) == now) {
        endMaster(appOf(application).getCurrentAppAttempt(), 1);
      }
      if (script.kills().getOrDefault(job.name(), -1) == now) {
        KillApplicationRequest request = KillApplicationRequest.newInstance(application.id);
        call(UserGroupInformation.createRemoteUser(job.user()),
            () -> cluster.getClientRMService().forceKillApplication(request));
      }
    }
    cluster.events.deliver();
  }

  private void step(int now) throws IOException, InterruptedException {
    for (int i = 0; i < applications.size(); i++) {
      Application application = applications.get(i);
      RMApp app = appOf(application);
      if (app != null && !app.isAppInCompletedStates()) {
        launchIfAllocated(app.getCurrentAppAttempt());
        application.tend(now);
        finishIfDone(app, script.jobs().get(i));
      }
    }
    for (int i = 0; i < HEARTBEATS_PER_TICK; i++) {
      driver.update();
      cluster.nodes.forEach(node -> scheduler.handle(new NodeUpdateSchedulerEvent(node)));
      cluster.events.deliver();
    }
    applications.forEach(application -> application.collect(now));
  }

  /** Does what Hadoop's launcher does once a NodeManager has started a master. The event's time is the launchTime. */
  private void launchIfAllocated(RMAppAttempt attempt) {
    if (attempt != null && attempt.getAppAttemptState() == RMAppAttemptState.ALLOCATED) {
      cluster.events.send(
          new RMAppAttemptEvent(attempt.getAppAttemptId(), RMAppAttemptEventType.LAUNCHED, System.currentTimeMillis()));
    }
  }

  /** Ends an application whose containers have all run, as its master would. */
  private void finishIfDone(RMApp app, Case.Job job) throws IOException, InterruptedException {
    if (app.getState() != RMAppState.RUNNING) {
      return;
    }
    RMAppAttempt attempt = app.getCurrentAppAttempt();
    SchedulerApplicationAttempt scheduled = scheduler.getApplicationAttempt(attempt.getAppAttemptId());
    if (waitingOf(scheduled) > 0 || !scheduled.getLiveContainers().stream().allMatch(RMContainer::isAMContainer)) {
      return;
    }
    UserGroupInformation master = UserGroupInformation.createRemoteUser(attempt.getAppAttemptId().toString());
    master.addTokenIdentifier(new AMRMTokenIdentifier(attempt.getAppAttemptId(), 0));
    FinishApplicationMasterRequest request =
        FinishApplicationMasterRequest.newInstance(FinalApplicationStatus.SUCCEEDED, "", "");
    call(master, () -> cluster.getApplicationMasterService().finishApplicationMaster(request));
    if (job.master() != null) {
      endMaster(attempt, 0);
    }
  }

  /** Does what the scheduler does when a NodeManager reports that a master has exited. */
  private void endMaster(RMAppAttempt attempt, int exitCode) {
    RMContainer master = scheduler.getRMContainer(attempt.getMasterContainer().getId());
    ContainerStatus status =
        ContainerStatus.newInstance(master.getContainerId(), ContainerState.COMPLETE, "", exitCode);
    scheduler.completedContainer(master, status, RMContainerEventType.FINISHED);
    cluster.events.deliver();
  }

  private void call(UserGroupInformation user, PrivilegedExceptionAction<?> action)
      throws IOException, InterruptedException {
    user.doAs(action);
    cluster.events.deliver();
  }

  private RMApp appOf(Application application) {
    return cluster.getRMContext().getRMApps().get(application.id);
  }

  private static int waitingOf(SchedulerApplicationAttempt attempt) {
    return attempt.getSchedulerKeys().stream().mapToInt(attempt::getOutstandingAsksCount).sum();
  }

  private void noteTruth() {
    truth.usedMB().add(cluster.nodes.stream()
        .mapToLong(node -> scheduler.getSchedulerNode(node.getNodeID()).getAllocatedResource().getMemorySize())
        .sum());
    truth.waiting().add(scheduler.getSchedulerApplications().values().stream()
        .mapToInt(app -> app.getCurrentAppAttempt() == null ? 0 : waitingOf(app.getCurrentAppAttempt()))
        .sum());
  }
}
