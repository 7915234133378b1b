package com.intellij.openapi.vfs.newvfs.events;

/** The verifier checks this against the real class. */
public class VFileMoveEvent extends VFileEvent {
    public native String getOldPath();

    public native String getNewPath();
}
