package dev.countersign.host;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class AttentionTest {
    private final List<String> notices = new ArrayList<>();
    private final Attention attention =
            new Attention(notice -> notices.add(notice.map(one -> one.title() + ": " + one.text()).orElse("none")));

    @Test
    void whoeverWatchesATurnEndIsNeverToldOfIt() {
        attention.turnEnded("Tidy", Optional.empty());
        attention.watched(false);
        assertEquals(List.of(), notices);
        assertEquals("Tidy", attention.marked("Tidy"));
    }

    @Test
    void anEndOutOfSightIsMarkedUntilTheUserLooks() {
        attention.watched(false);
        attention.turnEnded("Tidy", Optional.empty());
        assertEquals("✓ Tidy", attention.marked("Tidy"));
        attention.turnEnded("Tidy", Optional.of("No network."));
        assertEquals("✕ Tidy", attention.marked("Tidy"));
        attention.watched(true);
        attention.watched(false);
        assertEquals("Tidy", attention.marked("Tidy"));
        assertEquals(List.of("Claude has finished: Tidy", "Claude could not finish: No network.", "none"), notices);
    }

    @Test
    void aCardIsAnnouncedWheneverItWaitsOutOfSight() {
        attention.waiting(List.of("Bash", "Edit"));
        assertEquals("● Tidy", attention.marked("Tidy"));
        attention.watched(false);
        attention.watched(false);
        attention.waiting(List.of());
        assertEquals(List.of("Claude is waiting: Bash (and 1 more)", "none"), notices);
    }
}
