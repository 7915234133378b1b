package dev.countersign.intellij;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.intellij.openapi.vfs.newvfs.events.VFileEvent;
import com.intellij.openapi.vfs.newvfs.events.VFileMoveEvent;
import com.intellij.openapi.vfs.newvfs.events.VFilePropertyChangeEvent;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class UserChangesTest {
    @Test
    void aMoveAndARenameReportBothPathsAndARefreshNone() {
        VFileEvent move = new VFileMoveEvent() {
            @Override public boolean isFromRefresh() { return false; }
            @Override public String getOldPath() { return "/p/a"; }
            @Override public String getNewPath() { return "/p/src/a"; }
        };
        VFileEvent rename = new VFilePropertyChangeEvent() {
            @Override public boolean isFromRefresh() { return false; }
            @Override public boolean isRename() { return true; }
            @Override public String getOldPath() { return "/p/b"; }
            @Override public String getNewPath() { return "/p/c"; }
        };
        List<Path> reported = new ArrayList<>();
        new UserChanges(reported::addAll).after(List.of(move, rename, write("/p/d", false), write("/p/e", true)));
        assertEquals(Stream.of("/p/a", "/p/src/a", "/p/b", "/p/c", "/p/d").map(Path::of).toList(), reported);
    }

    private static VFileEvent write(String path, boolean foundByRefresh) {
        return new VFileEvent() {
            @Override public boolean isFromRefresh() { return foundByRefresh; }
            @Override public String getPath() { return path; }
        };
    }
}
