package dev.allot.oracle;

import java.util.List;

/** What Hadoop has made of a case. The Go package internal/dev/oracle reads it, and says what each field means. */
record Answer(String hadoop, String refusal, List<Look> looks, int lastKill, String fault, long nanos) {

  record Look(List<Queue> queues, List<Job> jobs) { }

  record Queue(
      String path, String label, long[] guarantee, long[] maximum, long[] share, long[] masters, long[] used,
      boolean unranked, List<User> users) { }

  record User(String name, boolean counted, long[] used, long[] limit, long[] masters) { }

  record Job(String queue, String refusal, int masters, int running, int killed, int restarts, long[] share) { }
}
