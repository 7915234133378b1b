import static org.junit.Assert.assertEquals;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import org.junit.Test;

/** To mock a final class, Mockito attaches to its own JVM through a Unix socket in temp. */
public class ShopTest {
  static final class Till {
    int total() {
      return 0;
    }
  }

  @Test
  public void mocks() {
    Till till = mock(Till.class);
    when(till.total()).thenReturn(3);
    assertEquals(3, till.total());
  }
}
