package com.intellij.openapi.fileEditor;

import com.intellij.openapi.editor.Document;
import com.intellij.openapi.vfs.VirtualFile;

/**
 * Checked against JetBrains/intellij-community:
 * platform/core-api/api-dump-unreviewed.txt at 00539b5a1e37
 */
public abstract class FileDocumentManager {
    public static native FileDocumentManager getInstance();

    public abstract VirtualFile getFile(Document document);

    public abstract Document[] getUnsavedDocuments();

    public abstract void saveDocumentAsIs(Document document);

    public abstract Document getDocument(VirtualFile file);
}
