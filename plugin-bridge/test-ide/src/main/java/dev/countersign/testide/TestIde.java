package dev.countersign.testide;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.countersign.Core;
import dev.countersign.host.Attention;
import dev.countersign.host.Diff;
import dev.countersign.host.Editor;
import dev.countersign.host.Fork;
import dev.countersign.host.Location;
import dev.countersign.host.Page;
import dev.countersign.host.Panel;
import dev.countersign.host.Tab;
import dev.countersign.host.Theme;
import dev.countersign.host.WindowPage;
import java.awt.Color;
import java.awt.Font;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** An editor that prints each call as a line of JSON, and acts as its user on lines from stdin. */
public final class TestIde implements Editor, Tab, Page {
    private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);

    private final Map<Path, String> unsaved = new ConcurrentHashMap<>();
    private final CompletableFuture<Consumer<String>> post = new CompletableFuture<>();
    private final Attention attention = new Attention(due ->
            print("notice", due.map(one -> Map.of("title", one.title(), "text", one.text())).orElse(Map.of("title", "none"))));
    private final Path project;
    /** Null when the test itself shows the page. */
    private final Page page;
    private volatile Panel panel;
    private volatile Diff diff;

    private TestIde(Path project, Page page) {
        this.project = project;
        this.page = page;
    }

    /** Takes the kind of page (stdio, window or jcef), the project, and a folder to unpack JCEF into. */
    public static void run(List<String> arguments) throws Exception {
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.put("FROM_LOGIN_SHELL", "not in the JVM's environment");
        Core core = Core.load(environment);
        Path project = Path.of(arguments.get(1));
        TestIde ide = new TestIde(project, switch (arguments.get(0)) {
            case "window" -> new WindowPage(core::window, project);
            case "jcef" -> new JcefFrame(core.page(), Path.of(arguments.get(2)));
            default -> null;
        });
        print("loaded", Map.of("html", core.page()));
        ide.panel = Panel.open(folder -> core.open(folder, null, null), project, ide, ide, ide);
        new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines()
                .forEach(line -> ide.act(JsonParser.parseString(line).getAsJsonObject()));
        ide.panel.close().join();
    }

    private static void print(String type, Map<String, ?> fields) {
        Map<String, Object> event = new HashMap<>(fields);
        event.put("type", type);
        OUT.println(new Gson().toJson(event));
    }

    private void act(JsonObject action) {
        String text = action.has("text") ? action.get("text").getAsString() : null;
        Path path = action.has("path") ? Path.of(action.get("path").getAsString()) : null;
        Font font = new Font("Monospaced", Font.PLAIN, 17);
        switch (action.get("type").getAsString()) {
            case "post" -> post.join().accept(text);
            case "type_in_editor" -> unsaved.put(path, text);
            case "type_in_diff" -> diff.edit(text);
            case "accept_in_diff" -> diff.accept();
            case "mention" -> panel.mention(new Location(path, 1, 0, 2));
            case "select" -> panel.see(new Location(path, number(action, "line"), 0, number(action, "end")));
            case "add_console" -> panel.quote(text);
            case "fix" -> panel.askToFix(path, TinyAnalysis.problems(path).orElseThrow());
            case "hide" -> attend(() -> attention.watched(false));
            case "show" -> attend(() -> attention.watched(true));
            case "allow" -> panel.answer(true);
            case "theme" -> panel.follow(new Theme(Map.of("background", Color.decode(text)), font, font));
            case "close" -> panel.close();
            default -> throw new IllegalArgumentException(action.toString());
        }
    }

    private static int number(JsonObject action, String name) {
        return action.has(name) ? action.get(name).getAsInt() : 0;
    }

    @Override
    public void open(Location at) {
        print("open", Map.of("path", at.path().toString(), "line", at.line(), "column", at.column(), "end", at.endLine()));
    }

    @Override
    public void browse(String url) {
        print("browse", Map.of("url", url));
    }

    @Override
    public List<Path> unsaved() {
        return List.copyOf(unsaved.keySet());
    }

    @Override
    public CompletionStage<?> save(List<Path> files) {
        try {
            for (Path file : files) {
                Files.writeString(file, unsaved.remove(file));
            }
            panel.userChanged(files);
            return CompletableFuture.completedFuture(null);
        } catch (IOException failure) {
            return CompletableFuture.failedFuture(failure);
        }
    }

    @Override
    public CompletionStage<?> written() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletionStage<Optional<List<Problem>>> problems(Path file) {
        return CompletableFuture.supplyAsync(() -> TinyAnalysis.problems(file));
    }

    @Override
    public CompletionStage<List<Definition>> definitions(List<String> names) {
        return CompletableFuture.supplyAsync(() -> TinyAnalysis.definitions(project, names));
    }

    @Override
    public void label(String text) {
        print("label", Map.of("text", text));
    }

    @Override
    public void refresh(List<Path> files) {
        print("refresh", Map.of("paths", files.stream().map(Path::toString).toList()));
    }

    @Override
    public Diff.View showDiff(Diff shown) {
        diff = shown;
        print("diff", Map.of("path", shown.path().toString(), "before", shown.before(), "text", shown.text()));
        return new Diff.View() {
            @Override
            public void setText(String text) {
                print("diff_shows", Map.of("text", text));
            }

            @Override
            public void close() {
                print("diff_closed", Map.of());
            }
        };
    }

    @Override
    public void title(String title) {
        print("title", Map.of("title", title));
    }

    @Override
    public void waiting(List<String> cards) {
        print("waiting", Map.of("count", cards.size()));
        attend(() -> attention.waiting(cards));
    }

    @Override
    public void turnEnded(Optional<String> failure) {
        attend(() -> attention.turnEnded("Tab", failure));
    }

    private synchronized void attend(Runnable change) {
        change.run();
        print("tab_name", Map.of("name", attention.marked("Tab")));
    }

    @Override
    public void pageAnswers(boolean answers) {
        print("page_answers", Map.of("answers", answers));
    }

    @Override
    public void newConversation() {
        print("new_conversation", Map.of());
    }

    @Override
    public void fork(Fork fork) {
        print("fork", Map.of("session", fork.session(), "before", fork.before()));
    }

    @Override
    public void ended(String reason) {
        print("ended", Map.of("reason", reason));
    }

    @Override
    public void show(Consumer<String> poster, Consumer<String> gone) throws IOException {
        post.complete(poster);
        if (page != null) {
            page.show(line -> {
                print("from_page", Map.of("message", line));
                poster.accept(line);
            }, gone);
        }
    }

    @Override
    public boolean isOffScreen() {
        return page != null && page.isOffScreen();
    }

    @Override
    public void deliver(List<String> lines) {
        if (page != null) {
            page.deliver(lines);
        }
        lines.forEach(line -> print("to_page", Map.of("message", line)));
    }

    @Override
    public void close() {
        if (page != null) {
            page.close();
        }
    }
}
