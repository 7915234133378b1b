package dev.countersign.host;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** What a tab tells a user who is not looking at it: a notice, and a mark before its name. It belongs to one thread. */
public final class Attention {
    private final Consumer<Optional<Notice>> show;
    private List<String> waiting = List.of();
    /** The end of a turn that the user has not seen yet, or null. */
    private Notice unseen;
    private Optional<Notice> shown = Optional.empty();
    private boolean watched = true;

    /** Both strings are plain text. */
    public record Notice(String title, String text, boolean isFailure) {}

    /** {@code show} gets each notice in place of the one before, and none when the last is to go. */
    public Attention(Consumer<Optional<Notice>> show) {
        this.show = show;
    }

    public void waiting(List<String> cards) {
        waiting = cards;
        update();
    }

    /** As {@link Tab#turnEnded}. */
    public void turnEnded(String title, Optional<String> failure) {
        unseen = failure.map(cause -> new Notice("Claude could not finish", cause, true))
                .orElse(new Notice("Claude has finished", title, false));
        update();
    }

    /** Whether the conversation is on screen, in the program that the user is working in. */
    public void watched(boolean now) {
        watched = now;
        update();
    }

    public boolean hasWaitingCard() {
        return !waiting.isEmpty();
    }

    public String marked(String title) {
        if (hasWaitingCard()) {
            return "● " + title;
        }
        return unseen == null ? title : (unseen.isFailure() ? "✕ " : "✓ ") + title;
    }

    private void update() {
        if (watched || hasWaitingCard()) {
            unseen = null;
        }
        Optional<Notice> due = watched ? Optional.empty() : cardNotice().or(() -> Optional.ofNullable(unseen));
        if (!due.equals(shown)) {
            shown = due;
            show.accept(due);
        }
    }

    private Optional<Notice> cardNotice() {
        String others = waiting.size() > 1 ? " (and " + (waiting.size() - 1) + " more)" : "";
        return waiting.stream().findFirst().map(first -> new Notice("Claude is waiting", first + others, false));
    }
}
