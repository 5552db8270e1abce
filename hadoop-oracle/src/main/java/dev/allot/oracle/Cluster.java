package dev.allot.oracle;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStoreEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.util.Clock;
import org.apache.hadoop.yarn.util.YarnVersionInfo;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Hadoop's ResourceManager, initialised but not started. It opens no port and no thread of its decides anything: the
 * caller makes its calls, delivers its events and sets its clock.
 */
class Cluster extends ResourceManager {
  final Events events = new Events();
  final List<RMNode> nodes = new ArrayList<>();
  private final Path directory;
  private long millis;

  Cluster() throws IOException {
    directory = Files.createTempDirectory("hadoop-oracle");
  }

  /** Throws what Hadoop throws if it refuses the policy. */
  void load(Case given) throws IOException {
    Configuration settings = Settings.of(given, directory);
    forgetEarlierCase(settings);
    setClusterTimeStamp(given.started());
    init(settings);
    NullRMStateStore store = new NullRMStateStore() {
      @Override
      protected EventHandler<RMStateStoreEvent> getRMStateStoreEventHandler() {
        return this::handleStoreEvent;
      }
    };
    setRMStateStore(store);
    // Containers need the keys that this makes.
    rmSecretManagerService.start();
  }

  /** Hadoop keeps all these in static fields. */
  private static void forgetEarlierCase(Configuration settings) {
    DefaultMetricsSystem.setMiniClusterMode(true);
    QueueMetrics.clearQueueMetrics();
    YarnAuthorizationProvider.destroy();
    ResourceUtils.resetResourceTypes(settings);
    UserGroupInformation.reset();
    Groups.getUserToGroupsMappingServiceWithLoadedConfiguration(settings);
  }

  Clock clock() {
    return () -> millis;
  }

  void setTime(int seconds) {
    millis = seconds * 1000L;
  }

  void add(Case.Nodes group) throws IOException, YarnException {
    RMNodeLabelsManager labels = rmContext.getNodeLabelManager();
    if (!group.label().isEmpty()) {
      labels.addToCluserNodeLabels(List.of(NodeLabel.newInstance(group.label(), !group.lent())));
    }
    for (int i = 0; i < group.count(); i++) {
      // An address as the name keeps Hadoop from asking a name server.
      NodeId id = NodeId.newInstance("127.0." + nodes.size() / 250 + "." + (nodes.size() % 250 + 1), 8041);
      if (!group.label().isEmpty()) {
        labels.replaceLabelsOnNode(Map.of(id, Set.of(group.label())));
      }
      RegisterNodeManagerRequest request = RegisterNodeManagerRequest.newInstance(
          id, 8042, group.size().resource(), YarnVersionInfo.getVersion(), List.of(), List.of());
      NodeHealthStatus health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
      request.setNodeStatus(NodeStatus.newInstance(id, 0, List.of(), List.of(), health, null, null, List.of()));
      resourceTracker.registerNodeManager(request);
      events.deliver();
      nodes.add(rmContext.getRMNodes().get(id));
    }
  }

  @Override
  protected Dispatcher createDispatcher() {
    return events;
  }

  @Override
  protected EventHandler<SchedulerEvent> createSchedulerEventDispatcher() {
    return event -> scheduler.handle(event);
  }

  @Override
  protected ResourceScheduler createScheduler() {
    AbstractYarnScheduler<?, ?> created = (AbstractYarnScheduler<?, ?>) super.createScheduler();
    created.setClock(clock());
    return created;
  }

  @Override
  protected RMNodeLabelsManager createNodeLabelManager() {
    return new RMNodeLabelsManager() {
      @Override
      protected void initNodeLabelStore(Configuration settings) {
        // Labels last for one case, so they are not stored.
      }
    };
  }

  @Override
  protected void serviceStop() throws Exception {
    if (activeServices != null) {
      activeServices.stop();
    }
    super.serviceStop();
    FileUtil.fullyDelete(directory.toFile());
  }
}
