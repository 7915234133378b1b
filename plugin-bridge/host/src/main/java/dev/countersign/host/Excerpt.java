package dev.countersign.host;

import dev.countersign.host.Editor.Problem;
import java.util.List;

/** Words what the user hands over from the IDE, for the prompt that they are writing. */
final class Excerpt {
    private static final int MOST_CHARACTERS = 20_000;
    private static final int PROBLEM_LENGTH = 500;

    private Excerpt() {}

    /** A fenced block that the text cannot close. Of a long output both ends are kept, where runs name their errors. */
    static String ofOutput(String output) {
        String text = output.replace("\r\n", "\n").replaceFirst("^\n+", "").stripTrailing();
        if (text.length() > MOST_CHARACTERS) {
            // Whole lines only, since half of a secret would not be known for one.
            int head = Math.max(0, text.lastIndexOf('\n', MOST_CHARACTERS / 4));
            int tail = text.indexOf('\n', text.length() - MOST_CHARACTERS * 3 / 4);
            tail = tail < 0 ? text.length() : tail;
            text = text.substring(0, head) + "\n[" + (tail - head) + " characters left out]" + text.substring(tail);
        }
        String fence = "```";
        while (text.contains(fence)) {
            fence += fence;
        }
        return fence + "\n" + text + "\n" + fence + "\n";
    }

    static String ofErrors(String mention, List<Problem> errors) {
        List<String> messages = errors.stream().map(error -> Label.line(error.message(), PROBLEM_LENGTH)).distinct().toList();
        return "Fix " + (messages.size() == 1 ? "this error" : "these errors") + " in " + mention + "\n"
                + ofOutput(String.join("\n", messages));
    }
}
