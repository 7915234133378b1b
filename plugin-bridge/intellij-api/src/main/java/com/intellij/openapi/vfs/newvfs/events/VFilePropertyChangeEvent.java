package com.intellij.openapi.vfs.newvfs.events;

/** The verifier checks this against the real class. */
public class VFilePropertyChangeEvent extends VFileEvent {
    public native boolean isRename();

    public native String getOldPath();

    public native String getNewPath();
}
