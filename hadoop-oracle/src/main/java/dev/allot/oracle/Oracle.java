package dev.allot.oracle;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.service.ServiceStateException;
import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.exceptions.YarnRuntimeException;

/** Reads cases as JSON from standard input, runs each on Hadoop, and prints each answer as one line. */
public final class Oracle {
  private Oracle() { }

  /** Takes no arguments. */
  public static void main(String[] arguments) throws IOException, YarnException {
    // A ResourceManager that has failed to load can leave a timer behind, which would keep the process alive.
    Thread.currentThread().setUncaughtExceptionHandler((thread, thrown) -> {
      System.err.println(ExceptionUtils.getStackTrace(thrown));
      System.exit(1);
    });
    ObjectMapper json = new ObjectMapper()
        .setDefaultPropertyInclusion(JsonInclude.Include.NON_EMPTY)
        .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    for (Class<?> type : List.of(List.class, Map.class, String.class)) {
      json.configOverride(type).setSetterInfo(JsonSetter.Value.forValueNulls(Nulls.AS_EMPTY));
    }
    try (MappingIterator<Case> cases = json.readerFor(Case.class).readValues(System.in)) {
      while (cases.hasNextValue()) {
        System.out.println(json.writeValueAsString(answer(cases.nextValue())));
      }
    }
    System.exit(0);
  }

  private static Answer answer(Case given) throws IOException, YarnException {
    try (Cluster cluster = new Cluster()) {
      try {
        cluster.load(given);
      } catch (ServiceStateException | IllegalArgumentException | IllegalStateException
          | YarnRuntimeException refusal) {
        return new Answer(VersionInfo.getVersion(), ExceptionUtils.getRootCauseMessage(refusal), List.of(), 0, "", 0);
      }
      return new Run(given, cluster).finish();
    }
  }
}
