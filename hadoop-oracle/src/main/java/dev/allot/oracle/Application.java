package dev.allot.oracle;

import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.util.Records;

/**
 * Plays the client and the application master of one job, through the ResourceManager's own protocols. Like a job in
 * allot's simulator, it asks again for what is killed. A job without a master is an unmanaged application.
 */
final class Application {
  final ApplicationId id;
  private final Case.Job job;
  private final Cluster cluster;
  private String refusal = "";

  /** The attempt that has registered, or null, and the user as whom it calls. */
  private ApplicationAttemptId attempt;
  private UserGroupInformation caller;
  private int lastResponse;
  /** The time at which each running container has started. */
  private final Map<ContainerId, Integer> running = new LinkedHashMap<>();
  private int finished;

  Application(Case.Job job, int number, Cluster cluster) {
    this.job = job;
    this.cluster = cluster;
    id = ApplicationId.newInstance(Cluster.getClusterTimeStamp(), number);
  }

  void submit() {
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(id);
    context.setApplicationName(job.name());
    context.setPriority(job.priority() == 0 ? null : Priority.newInstance(job.priority()));
    context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    context.setUnmanagedAM(job.master() == null);
    if (job.master() != null) {
      context.setResource(job.master().resource());
    }
    if (!job.queue().isEmpty()) {
      context.setQueue(job.queue());
    }
    if (!job.label().isEmpty()) {
      context.setNodeLabelExpression(job.label());
    }
    call(UserGroupInformation.createRemoteUser(job.user()),
        () -> cluster.getClientRMService().submitApplication(SubmitApplicationRequest.newInstance(context)));
  }

  /** Does what the master would do at a time, and says whether that has changed what it asks for. */
  boolean tend(int now) {
    RMApp app = app();
    RMAppAttempt current = app == null ? null : app.getCurrentAppAttempt();
    if (current == null || !refusal.isEmpty()) {
      return false;
    }
    if (current.getAppAttemptState() == RMAppAttemptState.ALLOCATED) {
      cluster.events.send(new RMAppAttemptEvent(current.getAppAttemptId(), RMAppAttemptEventType.LAUNCHED));
    }
    if (current.getAppAttemptState() == RMAppAttemptState.LAUNCHED) {
      register(current.getAppAttemptId());
      return ask(List.of());
    }
    if (!isRegistered() || job.duration() == 0) {
      return false;
    }
    List<ContainerId> ended = running.keySet().stream().filter(c -> running.get(c) + job.duration() <= now).toList();
    finished += ended.size();
    ended.forEach(running::remove);
    return !ended.isEmpty() && ask(ended);
  }

  /** Takes note of the containers that have started or been killed, and asks again for the latter. */
  boolean collect(int now) {
    AllocateResponse response = isRegistered() ? allocate(List.of(), List.of()) : null;
    if (response == null) {
      return false;
    }
    response.getAllocatedContainers().forEach(container -> running.put(container.getId(), now));
    int before = running.size();
    response.getCompletedContainersStatuses().forEach(status -> running.remove(status.getContainerId()));
    return running.size() < before && ask(List.of());
  }

  Answer.Job describe(Driver driver) {
    RMApp app = app();
    if (app == null || app.getCurrentAppAttempt() == null) {
      return new Answer.Job("", app == null ? refusal : app.getDiagnostics().toString(), 0, 0, 0, 0, null);
    }
    int masters = app.getCurrentAppAttempt().getMasterContainer() == null ? 0 : 1;
    return new Answer.Job(app.getQueue(), refusal, masters, isRegistered() ? running.size() : 0, killed(),
        app.getAppAttempts().size() - 1, driver.shareOf(app.getCurrentAppAttempt().getAppAttemptId()));
  }

  int killed() {
    RMApp app = app();
    return app == null ? 0 : app.getAppAttempts().values().stream()
        .map(RMAppAttempt::getRMAppAttemptMetrics)
        .mapToInt(metrics -> metrics.getNumNonAMContainersPreempted() + (metrics.getIsPreempted() ? 1 : 0))
        .sum();
  }

  private RMApp app() {
    return cluster.getRMContext().getRMApps().get(id);
  }

  private boolean isRegistered() {
    return attempt != null && refusal.isEmpty() && attempt.equals(app().getCurrentAppAttempt().getAppAttemptId());
  }

  private void register(ApplicationAttemptId launched) {
    attempt = launched;
    caller = UserGroupInformation.createRemoteUser(attempt.toString());
    caller.addTokenIdentifier(new AMRMTokenIdentifier(attempt, 0));
    lastResponse = 0;
    finished = 0;
    running.clear();
    call(caller, () -> cluster.getApplicationMasterService()
        .registerApplicationMaster(RegisterApplicationMasterRequest.newInstance("", 0, "")));
  }

  /** Releases containers and asks for all that the job still lacks. It says whether Hadoop has taken that. */
  private boolean ask(List<ContainerId> released) {
    List<String> places = new ArrayList<>(List.of(ResourceRequest.ANY));
    if (job.prefers() != null) {
      RMNode node = cluster.nodes.get(job.prefers());
      places.addAll(List.of(node.getHostName(), node.getRackName()));
    }
    int lacking = job.count() - finished - running.size();
    List<ResourceRequest> requests = places.stream()
        .map(place -> ResourceRequest.newInstance(Priority.newInstance(1), place, job.size().resource(), lacking))
        .toList();
    return allocate(requests, released) != null;
  }

  private AllocateResponse allocate(List<ResourceRequest> requests, List<ContainerId> released) {
    AllocateRequest request = AllocateRequest.newInstance(lastResponse++, 0, requests, released, null);
    return call(caller, () -> cluster.getApplicationMasterService().allocate(request));
  }

  /** Returns null if Hadoop refuses the call. */
  private <T> T call(UserGroupInformation user, PrivilegedExceptionAction<T> action) {
    try {
      return user.doAs(action);
    } catch (UndeclaredThrowableException thrown) {
      if (!(thrown.getCause() instanceof YarnException)) {
        throw thrown;
      }
      refusal = ExceptionUtils.getRootCauseMessage(thrown);
      return null;
    } catch (IOException | InterruptedException thrown) {
      throw new IllegalStateException(thrown);
    } finally {
      cluster.events.deliver();
    }
  }
}
