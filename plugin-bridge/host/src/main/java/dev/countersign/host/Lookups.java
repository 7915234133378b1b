package dev.countersign.host;

import com.google.gson.JsonArray;
import dev.countersign.host.Editor.Definition;
import dev.countersign.host.Editor.Problem;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Answers the core's questions about the project's code. An editor that fails has nothing to say. */
final class Lookups {
    private final Editor editor;
    private final ProjectFolder folder;
    private final Executor thread;
    private final Consumer<Message> toCore;

    Lookups(Editor editor, ProjectFolder folder, Executor thread, Consumer<Message> toCore) {
        this.editor = editor;
        this.folder = folder;
        this.thread = thread;
        this.toCore = toCore;
    }

    void diagnostics(Message request) {
        Map<String, CompletableFuture<Optional<List<Problem>>>> analyses = new LinkedHashMap<>();
        for (String path : request.texts("paths")) {
            analyses.put(path, CompletableFuture.completedFuture(path).thenApply(folder::forEditor)
                    .thenCompose(editor::problems).exceptionally(failure -> Optional.empty()));
        }
        CompletableFuture.allOf(analyses.values().toArray(CompletableFuture<?>[]::new)).thenRunAsync(() -> {
            JsonArray items = new JsonArray();
            JsonArray unanalysed = new JsonArray();
            analyses.forEach((path, analysis) -> analysis.join().ifPresentOrElse(
                    problems -> problems.forEach(problem -> items.add(item(path, problem).fields())),
                    () -> unanalysed.add(path)));
            toCore.accept(reply("diagnostics", request, items).with("unanalysed", unanalysed));
        }, thread);
    }

    void definitions(Message request) {
        CompletableFuture.completedFuture(request.texts("names")).thenCompose(editor::definitions)
                .exceptionally(failure -> List.of())
                .thenAcceptAsync(definitions -> {
                    JsonArray items = new JsonArray();
                    definitions.forEach(definition -> items.add(item(definition).fields()));
                    toCore.accept(reply("definitions", request, items));
                }, thread);
    }

    private static Message reply(String type, Message request, JsonArray items) {
        return Message.of(type).with("id", request.number("id")).with("items", items);
    }

    private static Message item(String path, Problem problem) {
        return Message.item().with("path", path).with("line", problem.line())
                .with("severity", problem.isError() ? "error" : "warning").with("message", problem.message());
    }

    private Message item(Definition definition) {
        return Message.item().with("name", definition.name()).with("path", folder.forCore(definition.path()).toString())
                .with("line", definition.line()).with("container", definition.container());
    }
}
