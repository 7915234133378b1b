package com.intellij.psi;

/** The verifier checks this against the real class. */
public interface PsiElement {
    PsiFile getContainingFile();

    PsiElement getNavigationElement();

    int getTextOffset();
}
