package com.intellij.psi;

import com.intellij.openapi.vfs.VirtualFile;

/** The verifier checks this against the real class. */
public interface PsiFile {
    VirtualFile getVirtualFile();
}
