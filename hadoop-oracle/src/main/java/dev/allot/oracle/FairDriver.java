package dev.allot.oracle;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.PriorityBlockingQueue;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/**
 * Drives the Fair Scheduler. Its preemption is a thread that waits for starved applications, and a timer that kills
 * in real time. Two of its private fields are replaced, so that the same code runs here, on the case's clock.
 */
final class FairDriver implements Driver {
  private final FairScheduler scheduler;
  /** The body of the preemption thread, which is null unless preemption is on. */
  private final Runnable preemption;
  /** Each kill, after the time at which it is due. All wait equally long, so the first is the earliest. */
  private final Queue<Map.Entry<Long, TimerTask>> kills = new ArrayDeque<>();

  FairDriver(FairScheduler scheduler) {
    this.scheduler = scheduler;
    try {
      preemption = (Runnable) FieldUtils.readField(scheduler, "preemptionThread", true);
      if (preemption != null) {
        replaceTimer();
        replaceStarvedApps();
      }
    } catch (IllegalAccessException thrown) {
      throw new IllegalStateException(thrown);
    }
  }

  private void replaceTimer() throws IllegalAccessException {
    ((Timer) FieldUtils.readField(preemption, "preemptionTimer", true)).cancel();
    Timer timer = new Timer(true) {
      @Override
      public void schedule(TimerTask task, long delay) {
        kills.add(Map.entry(scheduler.getClock().getTime() + delay, task));
      }
    };
    timer.cancel();
    FieldUtils.writeField(preemption, "preemptionTimer", timer, true);
  }

  /** The thread's loop ends when it is interrupted, so it is interrupted whenever it would wait. */
  @SuppressWarnings("unchecked")
  private void replaceStarvedApps() throws IllegalAccessException {
    Object starved = FieldUtils.readField(scheduler.getContext(), "starvedApps", true);
    PriorityBlockingQueue<Object> original =
        (PriorityBlockingQueue<Object>) FieldUtils.readField(starved, "appsToProcess", true);
    FieldUtils.writeField(starved, "appsToProcess", new PriorityBlockingQueue<Object>(10, original.comparator()) {
      @Override
      public Object take() throws InterruptedException {
        if (isEmpty()) {
          throw new InterruptedException();
        }
        return remove();
      }
    }, true);
  }

  @Override
  public void update() {
    scheduler.update();
  }

  @Override
  public void preempt(int now) {
    if (preemption == null) {
      return;
    }
    update();
    preemption.run();
    while (!kills.isEmpty() && kills.peek().getKey() <= scheduler.getClock().getTime()) {
      kills.remove().getValue().run();
    }
  }

  @Override
  public List<Answer.Queue> describeQueues() {
    update();
    return scheduler.getQueueManager().getQueues().stream()
        .sorted(Comparator.comparing(FSQueue::getName))
        .map(FairDriver::describe)
        .toList();
  }

  @Override
  public long[] shareOf(ApplicationAttemptId attempt) {
    return Driver.amounts(scheduler.getSchedulerApp(attempt).getFairShare());
  }

  private static Answer.Queue describe(FSQueue queue) {
    return new Answer.Queue(queue.getName(), "", Driver.amounts(queue.getMinShare()),
        Driver.amounts(queue.getMaxShare()), Driver.amounts(queue.getFairShare()), masters(queue), null, false,
        List.of());
  }

  private static long[] masters(FSQueue queue) {
    if (!(queue instanceof FSLeafQueue) || queue.getMaxAMShare() < 0) {
      return new long[0];
    }
    try {
      return Driver.amounts((Resource) MethodUtils.invokeMethod(queue, true, "computeMaxAMResource"));
    } catch (ReflectiveOperationException thrown) {
      throw new IllegalStateException(thrown);
    }
  }
}
