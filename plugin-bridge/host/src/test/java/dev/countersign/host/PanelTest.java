package dev.countersign.host;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.countersign.CountersignException;
import java.awt.Color;
import java.awt.Font;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PanelTest {
    private static final String CARD =
            "{'type':'card','id':'c1','tool':'Edit','reason':'It edits.','path':'/a','before':'1','after':'2'}";
    private static final String SHOW_DIFF = "{'type':'show_diff','card':'c1','text':'2'}";

    private final Surroundings around = new Surroundings();
    private Path real;
    /** The project is opened through a link, as {@code /tmp} is on macOS. */
    private Path opened;
    private Panel panel;

    @BeforeEach
    void open(@TempDir Path folder) throws Exception {
        real = Files.createDirectory(folder.resolve("real")).toRealPath();
        opened = Files.createSymbolicLink(folder.resolve("opened"), real);
        panel = Panel.open(project -> around.core, opened, around, around, around, Duration.ofDays(1));
        around.toCore.expect("{'type':'attach_editor','diagnostics':true,'definitions':true}");
    }

    @AfterEach
    void close() {
        panel.close().join();
    }

    private void showDiff() {
        around.coreSays(CARD);
        around.toTab.expect("waiting [Edit: It edits.]");
        around.pageSays(SHOW_DIFF);
        around.toEditor.expect("diff 1 > 2");
    }

    @Test
    void unknownAndMalformedLinesPassThroughInOrder() {
        around.pageSays("{'type':'from_the_future'}");
        around.pageSays("not json");
        around.toCore.expect("{'type':'from_the_future'}", "not json");
        String[] lines = Stream.iterate(0, n -> n + 1).limit(5000).map(n -> "{'type':'new','n':" + n + "}").toArray(String[]::new);
        Stream.of(lines).forEach(around::coreSays);
        around.toPage.expect(lines);
    }

    @Test
    void pathsAreSpelledAsEachSideKnowsThem() {
        around.coreSays("{'type':'open','path':'" + real + "/a.rs','line':3,'column':4294967295,'end_line':9}");
        around.coreSays("{'type':'change','paths':['" + real + "/a.rs','/elsewhere']}");
        around.coreSays("{'type':'refresh'}");
        around.toEditor.expect(
                "open " + opened + "/a.rs:3:2147483647-9", "refresh [" + opened + "/a.rs, /elsewhere]", "refresh []");
        panel.userChanged(List.of(Path.of("/another/project/a.rs"), opened.resolve("a.rs")));
        around.toCore.expect("{'type':'user_saved','path':'" + real + "/a.rs'}");
    }

    @Test
    void aSaveCoversTheNamedFileByAnyNameOrElseTheProject() throws Exception {
        Path file = Files.createFile(opened.resolve("a"));
        Path link = Files.createSymbolicLink(opened.resolve("link"), file);
        around.unsaved = List.of(file, link, opened.resolve("b"), Path.of("/c"));
        around.saving = files -> {
            around.toEditor.add(files.stream().map(Path::getFileName).toList().toString());
            return CompletableFuture.completedFuture(null);
        };
        around.coreSays("{'type':'save_request','id':1,'path':'" + real + "/a'}");
        around.coreSays("{'type':'save_request','id':2}");
        around.toEditor.expect("[a, link]", "[a, link, b]");
        around.toCore.expect("{'type':'save_done','id':1}", "{'type':'save_done','id':2}");
    }

    @Test
    void aSaveThatIsSlowHoldsNothingUpAndOneThatFailsSaysWhy() {
        CompletableFuture<Void> slow = new CompletableFuture<>();
        around.unsaved = List.of(opened.resolve("a"));
        around.saving = files -> slow;
        around.coreSays("{'type':'save_request','id':1}");
        around.coreSays("{'type':'turn_end'}");
        around.toPage.expect("{'type':'turn_end'}");
        panel.stop();
        around.toCore.expect("{'type':'interrupt'}");
        slow.completeExceptionally(new IllegalStateException("read-only"));
        around.toCore.expect("{'type':'save_done','id':1,'error':'read-only'}");

        around.saving = files -> {
            throw new NoSuchMethodError("gone");
        };
        around.coreSays("{'type':'save_request','id':2}");
        around.toCore.expect("{'type':'save_done','id':2,'error':'gone'}");
    }

    @Test
    void aDialogThatHoldsTheUiThreadDelaysNothingWhileAllIsSaved() {
        around.saving = files -> new CompletableFuture<>();
        around.unsaved = List.of(Path.of("/another/project/a"));
        around.coreSays("{'type':'save_request','id':1}");
        around.toCore.expect("{'type':'save_done','id':1}");
    }

    @Test
    void aSaveIsReportedOnlyOnceItIsOnDiskAndInOrder() {
        CompletableFuture<Void> disk = new CompletableFuture<>();
        around.disk = disk;
        panel.userChanged(List.of(opened.resolve("old"), opened.resolve("new")));
        around.coreSays("{'type':'save_request','id':1}");
        around.coreSays("{'type':'turn_end'}");
        around.toPage.expect("{'type':'turn_end'}");
        panel.stop();
        around.toCore.expect("{'type':'interrupt'}");
        disk.complete(null);
        around.toCore.expect("{'type':'user_saved','path':'" + real + "/old'}",
                "{'type':'user_saved','path':'" + real + "/new'}", "{'type':'save_done','id':1}");
    }

    @Test
    void everyQuestionAboutTheCodeIsAnsweredAlsoWhenTheEditorCannot() {
        around.coreSays("{'type':'diagnostics_request','id':1,'paths':['/open.rs','/closed.rs','/other.rs']}");
        around.toCore.expect("{'type':'diagnostics','id':1,'items':["
                + "{'path':'/open.rs','line':3,'severity':'error','message':'No x.'},"
                + "{'path':'/open.rs','line':4,'severity':'warning','message':'Unused.'}],"
                + "'unanalysed':['/closed.rs','/other.rs']}");
        around.coreSays("{'type':'definitions_request','id':2,'names':['x']}");
        around.toCore.expect("{'type':'definitions','id':2,'items':[]}");
    }

    @Test
    void onlyAChangeOfTheSelectionIsReported() {
        panel.see(new Location(opened.resolve("a.rs"), 2, 0, 5));
        panel.see(new Location(opened.resolve("a.rs"), 2, 0, 5));
        panel.see(Location.of(opened.resolve("a.rs")));
        panel.see(null);
        around.toCore.expect("{'type':'editor_context','path':'" + real + "/a.rs','line':2,'end_line':5}",
                "{'type':'editor_context','path':'" + real + "/a.rs'}", "{'type':'editor_context'}");
    }

    @Test
    void aTurnIsLabelledOnceAndAResumedOneNever() {
        around.coreSays("{'type':'state','status':'idle'}");
        around.coreSays("{'type':'user','text':'from yesterday','turn':3}");
        around.coreSays("{'type':'state','status':'working'}");
        around.coreSays("{'type':'user','text':'first','turn':7}");
        around.coreSays("{'type':'reset'}");
        around.coreSays("{'type':'user','text':'from yesterday','turn':3}");
        around.coreSays("{'type':'user','text':'first','turn':7}");
        around.coreSays("{'type':'user','text':'second','turn':5}");
        around.labels.expect("Before Claude's turn: first", "Before Claude's turn: second");
    }

    @Test
    void theTabHearsOnceOfATurnThatEndsAndNotOfOneThatIsStoppedOrReplayed() {
        for (String end : List.of("{'type':'turn_end','stopped':true}", "{'type':'turn_end'}")) {
            around.coreSays("{'type':'state','status':'working'}");
            around.coreSays(end);
            around.coreSays("{'type':'state','status':'idle'}");
        }
        around.coreSays("{'type':'turn_end'}");
        around.coreSays("{'type':'state','status':'idle'}");
        around.coreSays("{'type':'state','status':'working'}");
        around.coreSays("{'type':'error','message':'No\\nnetwork.'}");
        around.coreSays("{'type':'state','status':'idle','can_retry':true}");
        around.coreSays("{'type':'turn_end'}");
        around.toTab.expect("finished", "failed No network.");
    }

    @Test
    void outputCannotCloseItsBlockAndALongOneKeepsBothEnds() {
        assertEquals("``````\na\n```\nb\n``````\n", Excerpt.ofOutput("\na\r\n```\nb\n\n"));
        String cut = Excerpt.ofOutput("first\n" + "x".repeat(1_000_000) + "\nlast");
        assertEquals("```\nfirst\n[1000001 characters left out]\nlast\n```\n", cut);
    }

    @Test
    void typingOnTheCardReachesTheDiffAndWhatCameFromTheDiffDoesNot() {
        showDiff();
        around.pageSays("{'type':'card_draft','card':'c1','text':'stale','echo':true}");
        around.pageSays("{'type':'card_draft','card':'c1','text':'3'}");
        around.toEditor.expect("diff shows 3");
        around.diff.accept();
        around.toCore.skipTo("{'type':'answer','card':'c1','decision':'allow','text':'3'}");
        around.pageSays("{'type':'card_draft','card':'c1'}");
        around.toEditor.expect("diff shows 2");
    }

    @Test
    void aForkGoesToTheTabAndIsResumedOnceAPageCanShowIt() {
        around.coreSays("{'type':'fork','session':'s1','before':'p2'}");
        around.toTab.expect("fork s1 p2");
        panel.resume(new Fork("s1", "p2"));
        around.pageSays("{'type':'sync'}");
        around.toCore.expect("{'type':'sync'}");
        around.coreSays("{'type':'reset'}");
        around.toCore.expect("{'type':'resume','session':'s1','before':'p2'}");
    }

    @Test
    void aCardThatIsGoneAfterAResetNoLongerWaits() {
        showDiff();
        around.coreSays("{'type':'reset'}");
        around.toEditor.expect("diff closed");
        around.toTab.expect("waiting []");
    }

    @Test
    void aSilentPageIsNoticedAndAnotherTakesOverItsConversation() {
        Surroundings silent = new Surroundings();
        Panel watched = Panel.open(project -> silent.core, opened, silent, silent, silent, Duration.ofMillis(20));
        silent.toPage.expect("{'type':'ping'}");
        silent.toTab.expect("answers false");
        silent.pageSays("{'type':'pong'}");
        silent.toTab.expect("answers true", "answers false");

        Surroundings next = new Surroundings();
        watched.replace(next);
        silent.toPage.skipTo("closed");
        silent.pageSays("{'type':'from_the_old_page'}");
        next.pageSays("{'type':'sync'}");
        silent.toCore.expect("{'type':'attach_editor','diagnostics':true,'definitions':true}", "{'type':'sync'}");
        silent.coreSays(CARD);
        next.toPage.skipTo(CARD);
        watched.close().join();
    }

    @Test
    void anEditorThatThrowsCostsNoOtherMessage() {
        around.coreSays("{'type':'open_url','url':'https://example.invalid/'}");
        around.coreSays("{'type':'turn_end'}");
        around.toPage.skipTo("{'type':'turn_end'}");
    }

    @Test
    void theDiffsTextGoesToTheCardAndWithAnAccept() {
        showDiff();
        around.diff.accept();
        around.toCore.expect("{'type':'answer','card':'c1','decision':'allow'}");
        around.diff.edit("3");
        around.toPage.skipTo("{'type':'diff_text','card':'c1','text':'3'}");
        around.diff.accept();
        around.diff.refuse();
        around.toCore.expect(
                "{'type':'answer','card':'c1','decision':'allow','text':'3'}",
                "{'type':'answer','card':'c1','decision':'deny'}");
    }

    @Test
    void aReloadedPageGetsTheDiffsTextAgain() {
        showDiff();
        around.diff.edit("3");
        around.toPage.skipTo("{'type':'diff_text','card':'c1','text':'3'}");
        around.coreSays("{'type':'reset','cards':['c1']}");
        around.coreSays(CARD);
        around.toPage.skipTo(CARD);
        around.toPage.expect("{'type':'diff_text','card':'c1','text':'3'}");
    }

    @Test
    void aDiffEndsWithItsCardAndALateAcceptSendsNothing() {
        showDiff();
        around.coreSays("{'type':'card_closed','id':'c1','end':'expired'}");
        around.toEditor.expect("diff closed");
        around.toTab.expect("waiting []");
        around.diff.accept();
        around.pageSays(SHOW_DIFF);
        around.pageSays("{'type':'sync'}");
        around.toCore.expect("{'type':'sync'}");
        around.coreSays("{'type':'refresh'}");
        around.toEditor.expect("refresh []");
    }

    @Test
    void aPageThatConnectsGetsTheThemeAndTheMentionsThatWaited() {
        Font font = new Font("Mono", Font.PLAIN, 13);
        panel.mention(new Location(opened.resolve("src/a.rs"), 3, 0, 9));
        panel.mention(new Location(opened.resolve("My Plan.md"), 4, 0, 4));
        panel.follow(new Theme(Map.of("background", new Color(0x0a0b0c)), font, font));
        String theme = "{'type':'theme','dark':true,'font':'Mono','font_size':13,'editor_font':'Mono',"
                + "'editor_font_size':13,'colors':{'background':'#0a0b0c'}}";
        around.toPage.expect(theme);
        around.coreSays("{'type':'reset'}");
        around.toPage.expect("{'type':'reset'}", "{'type':'host','diff_viewer':true,'off_screen':false}", theme,
                "{'type':'insert','text':'@src/a.rs#L3-9 '}", "{'type':'insert','text':'@\\'My Plan.md#L4\\' '}");
    }

    @Test
    void theTabFollowsTheConversationsTitleAsPlainText() {
        around.coreSays("{'type':'state','status':'idle','title':' <HTML>a\\nb\\u202e and a good deal more than fits'}");
        around.coreSays("{'type':'state','status':'idle','title':'Renamed'}");
        around.coreSays("{'type':'state','status':'idle','title':'Renamed'}");
        around.coreSays("{'type':'state','status':'idle'}");
        around.toPage.skipTo("{'type':'state','status':'idle'}");
        around.pageSays("{'type':'new_conversation'}");
        around.toTab.expect("title ‹HTML>a b\ufffd and a good deal mo…", "title Renamed", "title ", "new");
    }

    @Test
    void closingEndsTheCoreThePageAndTheDiffs() {
        showDiff();
        panel.close().join();
        around.toCore.expect("closed");
        around.toPage.skipTo("closed");
        around.toEditor.expect("diff closed");
        around.toTab.expect("waiting []");
        panel.stop();
        around.diff.accept();
    }

    @Test
    void aCoreThatStopsOrCannotStartIsReported() {
        around.coreStops();
        around.toTab.expect("ended The conversation has ended.");
        Panel.open(project -> {
            throw new CountersignException("No library.");
        }, opened, around, around, around).stop();
        around.toTab.expect("ended No library.");
    }

    @Test
    void aWindowThatFailsEndsTheConversationWithItsLastWords(@TempDir Path folder) throws Exception {
        Path window = Files.writeString(folder.resolve("window"), "#!/bin/sh\necho 'no display' >&2\nexit 1\n");
        window.toFile().setExecutable(true);
        Surroundings other = new Surroundings();
        Panel.open(project -> other.core, opened, new WindowPage(() -> window, opened), other, other);
        other.toTab.expect("ended The window failed. no display");
        other.toCore.skipTo("closed");
    }
}
