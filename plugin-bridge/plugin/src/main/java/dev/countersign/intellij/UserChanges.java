package dev.countersign.intellij;

import com.intellij.openapi.vfs.newvfs.BulkFileListener;
import com.intellij.openapi.vfs.newvfs.events.VFileEvent;
import com.intellij.openapi.vfs.newvfs.events.VFileMoveEvent;
import com.intellij.openapi.vfs.newvfs.events.VFilePropertyChangeEvent;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Reports the files that the user changes through the IDE. */
record UserChanges(Consumer<List<Path>> report) implements BulkFileListener {
    @Override
    public void after(List<? extends VFileEvent> events) {
        // What a refresh finds was done outside the IDE, perhaps by the agent.
        List<Path> files = events.stream().filter(event -> !event.isFromRefresh())
                .flatMap(UserChanges::paths).distinct().flatMap(path -> Ide.path(path).stream()).toList();
        if (!files.isEmpty()) {
            report.accept(files);
        }
    }

    /** A move or a rename changes the place that it leaves too. */
    private static Stream<String> paths(VFileEvent event) {
        if (event instanceof VFileMoveEvent move) {
            return Stream.of(move.getOldPath(), move.getNewPath());
        }
        if (event instanceof VFilePropertyChangeEvent change && change.isRename()) {
            return Stream.of(change.getOldPath(), change.getNewPath());
        }
        return Stream.of(event.getPath());
    }
}
