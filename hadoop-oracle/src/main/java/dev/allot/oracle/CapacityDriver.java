package dev.allot.oracle;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.SchedulingMode;
import org.apache.hadoop.yarn.util.Clock;

/** Drives the Capacity Scheduler, and its preemption monitor on the case's clock. */
final class CapacityDriver implements Driver {
  private final CapacityScheduler scheduler;
  /** The monitor's policy, which is null unless the monitor is on. */
  private final ProportionalCapacityPreemptionPolicy preemption;

  CapacityDriver(CapacityScheduler scheduler, Clock clock) {
    this.scheduler = scheduler;
    boolean isOn = scheduler.getConfiguration().getBoolean(YarnConfiguration.RM_SCHEDULER_ENABLE_MONITORS, false);
    preemption = isOn ? new ProportionalCapacityPreemptionPolicy(scheduler.getRMContext(), scheduler, clock) : null;
  }

  @Override
  public void update() {
    // This scheduler works its figures out on each event.
  }

  @Override
  public void preempt(int now) {
    if (preemption != null && now * 1000L % preemption.getMonitoringInterval() == 0) {
      preemption.editSchedule();
    }
  }

  @Override
  public List<Answer.Queue> describeQueues() {
    Set<String> labels = new TreeSet<>(scheduler.getRMContext().getNodeLabelManager().getClusterNodeLabelNames());
    labels.add("");
    List<CSQueue> queues = new ArrayList<>(scheduler.getCapacitySchedulerQueueManager().getQueues().values());
    queues.sort(Comparator.comparing(CSQueue::getQueuePath));
    return queues.stream().flatMap(queue -> labels.stream().map(label -> describe(queue, label))).toList();
  }

  private Answer.Queue describe(CSQueue queue, String label) {
    long[] masters = {};
    List<Answer.User> users = List.of();
    if (queue instanceof AbstractLeafQueue leaf) {
      masters = Driver.amounts(leaf.getAMResourceLimitPerPartition(label));
      users = leaf.getAllUsers().stream().sorted().map(user -> describe(leaf, label, user)).toList();
    }
    return new Answer.Queue(queue.getQueuePath(), label, Driver.amounts(queue.getEffectiveCapacity(label)),
        Driver.amounts(queue.getEffectiveMaxCapacity(label)), null, masters,
        Driver.amounts(queue.getQueueResourceUsage().getUsed(label)),
        queue.getQueueCapacities().getAbsoluteCapacity(label) == 0, users);
  }

  private Answer.User describe(AbstractLeafQueue leaf, String label, String user) {
    return new Answer.User(user, countedUsers(leaf).contains(user),
        Driver.amounts(leaf.getUser(user).getUsed(label)),
        Driver.amounts(leaf.getResourceLimitForActiveUsers(
            user, scheduler.getClusterResource(), label, SchedulingMode.RESPECT_PARTITION_EXCLUSIVITY)),
        Driver.amounts(leaf.getUserAMResourceLimitPerPartition(label, user)));
  }

  private static Set<?> countedUsers(AbstractLeafQueue leaf) {
    try {
      return (Set<?>) FieldUtils.readField(leaf.getUsersManager(), "activeUsersSet", true);
    } catch (IllegalAccessException thrown) {
      throw new IllegalStateException(thrown);
    }
  }
}
