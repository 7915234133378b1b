package dev.countersign.host;

import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Something that shows the page and carries its messages. */
public interface Page {
    /**
     * Loads the page.
     *
     * @param post takes each line that the page sends
     * @param gone takes the reason, if the page goes away by itself
     */
    void show(Consumer<String> post, Consumer<String> gone) throws IOException;

    /** Hands lines to the page. One that is still loading may drop them: it asks for everything when it connects. */
    void deliver(List<String> lines);

    /** A browser that renders off screen shows no tooltips, so the page draws its own. */
    default boolean isOffScreen() {
        return false;
    }

    /** Must not block, and must release a {@link #deliver} that does. */
    void close();
}
