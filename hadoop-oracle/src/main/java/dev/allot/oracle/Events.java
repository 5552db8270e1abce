package dev.allot.oracle;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;

/** Delivers the ResourceManager's events on the caller's thread, so that a case always has the same answer. */
@SuppressWarnings({"rawtypes", "unchecked"}) // as in Hadoop's interface
final class Events implements Dispatcher {
  private final Map<Class<?>, List<EventHandler>> handlers = new HashMap<>();
  private final Queue<Event> waiting = new ArrayDeque<>();

  @Override
  public EventHandler<Event> getEventHandler() {
    return waiting::add;
  }

  @Override
  public void register(Class<? extends Enum> type, EventHandler handler) {
    handlers.computeIfAbsent(type, unused -> new ArrayList<>()).add(handler);
  }

  void send(Event event) {
    waiting.add(event);
    deliver();
  }

  /** Delivers events until none is left, and says whether there were any. */
  boolean deliver() {
    boolean any = !waiting.isEmpty();
    while (!waiting.isEmpty()) {
      Event event = waiting.remove();
      handlers.get(event.getType().getDeclaringClass()).forEach(handler -> handler.handle(event));
    }
    return any;
  }
}
