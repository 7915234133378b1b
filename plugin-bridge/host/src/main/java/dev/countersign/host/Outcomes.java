package dev.countersign.host;

import java.util.Optional;

/** Tells the tab when Claude's work is over. A reload brings earlier ends again, so the state must have said "working". */
final class Outcomes {
    private static final int ERROR_LENGTH = 200;

    private final Tab tab;
    private boolean working;
    private boolean failed;
    /** Claude has worked since the tab was last told. */
    private boolean due;
    /** The end of the latest turn, or null while it runs. It may come before or after the state that follows it. */
    private Message end;
    private String error = "";

    Outcomes(Tab tab) {
        this.tab = tab;
    }

    boolean isWorking() {
        return working;
    }

    void heard(Message message) {
        switch (message.text("type")) {
            case "state" -> {
                working = "working".equals(message.text("status"));
                failed = message.is("can_retry") || "stopped".equals(message.text("status"));
                end = working && !due ? null : end;
                due |= working;
            }
            case "user" -> end = null;
            case "turn_end" -> end = message;
            case "error" -> error = message.text("message");
            default -> throw new IllegalArgumentException(message.text("type"));
        }
        if (due && !working && end != null) {
            due = false;
            if (!end.is("stopped")) {
                tab.turnEnded(failed ? Optional.of(Label.line(error, ERROR_LENGTH)) : Optional.empty());
            }
        }
    }
}
