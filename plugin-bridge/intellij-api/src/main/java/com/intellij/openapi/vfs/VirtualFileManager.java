package com.intellij.openapi.vfs;

import com.intellij.openapi.vfs.newvfs.BulkFileListener;
import com.intellij.util.messages.Topic;
import java.nio.file.Path;

/**
 * Checked against JetBrains/intellij-community:
 * platform/core-api/api-dump-unreviewed.txt at 00539b5a1e37
 */
public abstract class VirtualFileManager {
    public static final Topic<BulkFileListener> VFS_CHANGES = null;

    public static native VirtualFileManager getInstance();

    public abstract long asyncRefresh(Runnable then);

    public native VirtualFile refreshAndFindFileByNioPath(Path path);

    public native VirtualFile findFileByNioPath(Path path);
}
