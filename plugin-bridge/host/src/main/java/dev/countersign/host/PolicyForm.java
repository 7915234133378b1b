package dev.countersign.host;

import dev.countersign.CountersignException;
import java.awt.BorderLayout;
import java.awt.Font;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.swing.JComponent;
import javax.swing.JLabel;
import javax.swing.JPanel;
import javax.swing.JScrollPane;
import javax.swing.JTextArea;
import javax.swing.SwingUtilities;

/** An editor for {@code policy.toml}. It belongs to Swing's thread. */
public final class PolicyForm {
    private static final String HELP = """
            <html><code>policy.toml</code>, for every project. Each key is optional:<pre>
            claude = "/opt/claude"
            allow = ["Bash(cargo test *)"]       # also: ask, deny
            extra_roots = ["~/work/shared-lib"]  # folders that count as the project
            sensitive = ["**/*.vault"]           # more files that hold credentials
            relax = ["foreign"]                  # categories that ask instead of refusing
            sandbox = false                      # commands run unconfined, and ask
            keep_env = ["ANTHROPIC_API_KEY"]     # variables that claude may see</pre>""";

    private final Supplier<String> read;
    private final Consumer<String> write;
    private final JTextArea area = new JTextArea(16, 60);
    private final JPanel component = new JPanel(new BorderLayout(0, 8));
    /** The file as it was last read or written; null until it has been read. */
    private String saved;

    /** {@code read} and {@code write} are {@code Core::readPolicy} and {@code Core::writePolicy}. */
    public PolicyForm(Supplier<String> read, Consumer<String> write, Font font) {
        this.read = read;
        this.write = write;
        area.setFont(font);
        area.setEnabled(false);
        area.getAccessibleContext().setAccessibleName("policy.toml");
        component.add(new JLabel(HELP), BorderLayout.NORTH);
        component.add(new JScrollPane(area), BorderLayout.CENTER);
    }

    public JComponent component() {
        return component;
    }

    public JTextArea area() {
        return area;
    }

    /** Reads the file in the background, since the first read also loads the core. */
    public CompletableFuture<?> reset() {
        return CompletableFuture.supplyAsync(read, task -> Panel.daemon("policy", task).start()).handleAsync((text, failure) -> {
            saved = text;
            area.setEnabled(failure == null);
            area.setText(failure == null ? text : Router.describe(failure));
            area.setCaretPosition(0);
            return null;
        }, SwingUtilities::invokeLater);
    }

    public boolean isModified() {
        return saved != null && !saved.equals(area.getText());
    }

    /** @throws CountersignException if the text is no valid policy, or would overwrite a change made elsewhere */
    public void apply() {
        if (!isModified()) {
            return;
        }
        if (!saved.equals(read.get())) {
            throw new CountersignException("policy.toml has changed since it was read. Copy your text, and press Reset.");
        }
        write.accept(area.getText());
        saved = area.getText();
    }
}
