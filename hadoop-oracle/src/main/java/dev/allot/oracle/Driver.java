package dev.allot.oracle;

import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;

/** Does by hand what the threads of one scheduler would do, and reads its figures. */
interface Driver {
  /** Comes before each turn of heartbeats. */
  void update();

  /** Comes once a second. */
  void preempt(int now);

  List<Answer.Queue> describeQueues();

  /** Returns no amounts, unless the scheduler gives each application a share. */
  default long[] shareOf(ApplicationAttemptId attempt) {
    return new long[0];
  }

  /** Returns megabytes, cores and, if they are declared, GPUs. */
  static long[] amounts(Resource resource) {
    return Arrays.stream(resource.getResources()).mapToLong(ResourceInformation::getValue).toArray();
  }
}
