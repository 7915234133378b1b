// Images that were pasted or dropped, until they are sent.

import type { Image } from "../protocol";
import { el, iconButton } from "../view/dom";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** The model's service takes 5 MiB of base64 for one image, and the core 32 MiB for one message. */
const LARGEST_BYTES = 3.75 * 2 ** 20;
const MOST_BASE64 = 30 * 2 ** 20;
const LONGEST_EDGE = 2000;
const THUMBNAIL = 96;

function base64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^.*?,/, ""));
    reader.onerror = () => reject(new Error("it could not be read"));
    reader.readAsDataURL(blob);
  });
}

/** The policy admits no image source at all, so pictures are drawn on a canvas. */
function scaled(bitmap: ImageBitmap, longestEdge: number): HTMLCanvasElement {
  const scale = Math.min(1, longestEdge / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale)];
  const canvas = el("canvas", { width, height, role: "img", "aria-label": "Attached image" });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, width, height);
  return canvas;
}

function shrunk(bitmap: ImageBitmap): Promise<Blob | null> {
  return new Promise((resolve) => scaled(bitmap, LONGEST_EDGE).toBlob(resolve, "image/jpeg", 0.9));
}

export class Attachments {
  readonly element = el("div", "attachments");
  readonly #images = new Set<Image>();
  readonly #warn: (text: string) => void;

  constructor(warn: (text: string) => void) {
    this.#warn = warn;
  }

  /** Takes the files of a paste or a drop, if it has any. */
  receive(event: Event, transfer: DataTransfer | null): void {
    // A spreadsheet puts a picture of the cells beside their text.
    if (!transfer?.files.length || (event.type === "paste" && transfer.getData("text/plain"))) return;
    event.preventDefault();
    for (const file of transfer.files) this.#attach(file);
  }

  restore(images: Image[]): void {
    for (const { media_type: type, data } of images) {
      const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
      this.#attach(new File([bytes], "An image", { type }));
    }
  }

  takeAll(): Image[] {
    const images = [...this.#images];
    this.#images.clear();
    this.element.replaceChildren();
    return images;
  }

  #attach(file: File): void {
    this.#add(file).catch((error: unknown) => {
      this.#warn(`${file.name} was not attached: ${error instanceof Error ? error.message : String(error)}`);
    });
  }

  async #add(file: File): Promise<void> {
    if (!TYPES.includes(file.type))
      throw new Error("only PNG, JPEG, GIF and WebP images can be. Mention a file with @.");
    const bitmap = await createImageBitmap(file);
    const blob = file.size > LARGEST_BYTES ? await shrunk(bitmap) : file;
    if (!blob || blob.size > LARGEST_BYTES) throw new Error("it is too large.");
    const image = { media_type: blob.type, data: await base64(blob) };
    const total = [...this.#images, image].reduce((sum, { data }) => sum + data.length, 0);
    if (total > MOST_BASE64) throw new Error("one prompt has no room for more images.");

    const remove = iconButton("close", "Remove the image", () => {
      this.#images.delete(image);
      chip.remove();
    });
    const chip = this.element.appendChild(el("div", "attachment", scaled(bitmap, THUMBNAIL), remove));
    this.#images.add(image);
    bitmap.close();
  }
}
