package dev.allot.oracle;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.NullGroupsMapping;
import org.apache.hadoop.yarn.FileSystemBasedConfigurationProvider;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** The configuration with which a ResourceManager loads a case. */
final class Settings {
  /** Hadoop's defaults take long to parse, so each case copies them. */
  private static final Configuration DEFAULTS = defaults();

  private Settings() { }

  private static Configuration defaults() {
    Configuration defaults = new YarnConfiguration();
    // No server is started for a case. One that is started for another purpose must not listen on every interface.
    String loopback = InetAddress.getLoopbackAddress().getHostAddress();
    defaults.set(YarnConfiguration.RM_HOSTNAME, loopback);
    defaults.set(YarnConfiguration.RM_BIND_HOST, loopback);
    // Containers are then given out on heartbeats, and not by a thread of the scheduler's.
    defaults.setBoolean("yarn.scheduler.capacity.schedule-asynchronously.enable", false);
    defaults.set("hadoop.security.group.mapping", NullGroupsMapping.class.getName());
    defaults.set(
        YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS, FileSystemBasedConfigurationProvider.class.getName());
    return defaults;
  }

  /** Writes a case's policy into a directory, from which the scheduler reads it as it would at home. */
  static Configuration of(Case given, Path directory) throws IOException {
    Configuration settings = new YarnConfiguration(DEFAULTS);
    settings.set(YarnConfiguration.FS_BASED_RM_CONF_STORE, directory.toUri().toString());
    Path policy = directory.resolve(given.scheduler() + "-scheduler.xml");
    Files.writeString(policy, given.policy());
    if (given.isFair()) {
      settings.set(YarnConfiguration.RM_SCHEDULER, FairScheduler.class.getName());
      settings.set("yarn.scheduler.fair.allocation.file", policy.toString());
    }
    settings.set("hadoop.user.group.static.mapping.overrides", given.jobs().stream()
        .map(job -> job.user() + "=" + String.join(",", job.groups()))
        .distinct()
        .collect(Collectors.joining(";")));
    given.settings().forEach(settings::set);
    return settings;
  }
}
