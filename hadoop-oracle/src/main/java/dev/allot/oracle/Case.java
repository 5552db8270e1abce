package dev.allot.oracle;

import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;

/**
 * A policy, a cluster and a load. The Go package internal/dev/oracle writes it, and says what each field means.
 * Times are in seconds.
 */
record Case(
    String scheduler, String policy, Map<String, String> settings, List<Nodes> nodes, List<Job> jobs,
    List<Integer> looks, long started) {

  static final String GPU = "yarn.io/gpu";

  record Size(long memory, int cores, long gpus) {
    Resource resource() {
      Resource resource = Resource.newInstance(memory, cores);
      if (gpus > 0) {
        resource.setResourceValue(GPU, gpus);
      }
      return resource;
    }
  }

  record Nodes(int count, Size size, String label, boolean lent) { }

  record Job(
      String name, String queue, String user, List<String> groups, int at, int priority, String label,
      Size master, int count, Size size, int duration, Integer prefers) { }

  boolean isFair() {
    return "fair".equals(scheduler);
  }
}
