import { present } from "../../../base/assert.ts";
import { SKETCH_BYTES, type Sketch } from "./disclosure.ts";
import { Effort, SketchIndex } from "./sketch-index.ts";

/** What the shown sketches and their bands may take together. A full store leaves 5 MB for bands. */
const CHECK_BYTES = 25 * 1024 * 1024;
const MIN_BAND_BYTES = 1024 * 1024;

/** Takes a number back out of the screen. */
export type Undo = () => void;

/** All that has been shown of an answer's fields, which each new number must keep its distance from. */
export class Screen {
  private readonly indexes = new Map<string, SketchIndex>();

  constructor(
    private readonly fields: string[],
    shown: Map<string, Sketch[]>,
    k: number,
  ) {
    const effort = new Effort();
    const distinct = new Set(fields);
    const held = [...distinct].reduce((sum, field) => sum + (shown.get(field)?.length ?? 0), 0);
    const share = Math.max(MIN_BAND_BYTES, CHECK_BYTES - held * SKETCH_BYTES) / distinct.size;
    for (const field of distinct) {
      this.indexes.set(field, new SketchIndex(shown.get(field) ?? [], k, effort, share));
    }
  }

  /** Lets in the sketches of one cell or total, all or none. They are checked against each other too. */
  admit(sketches: Sketch[]): Undo | undefined {
    const added: [SketchIndex, Sketch][] = [];
    const undo = (): void => {
      for (const [index, sketch] of added) index.remove(sketch);
    };
    for (const [slot, sketch] of sketches.entries()) {
      const index = present(this.indexes.get(this.fields[slot] ?? ""), "a field for each sketch");
      if (!index.knows(sketch) && index.isNear(sketch)) {
        undo();
        return undefined;
      }
      // A copy goes in even where an equal one is known, which may yet be taken out by its own undo.
      const copy = sketch.subarray();
      index.add(copy);
      added.push([index, copy]);
    }
    return undo;
  }
}
