// What ui/report writes into a page. Whatever a model has thousands of is a tuple, to keep the file small.

/** A position in `words`. The empty text has 0. */
type Words = number;
/** A position in `details.picks`, or -1 for none. */
type PickId = number;
/** A position in `graph.items`, or -1 for none. The model itself has 0. */
type ItemId = number;
/** The N of the style's `--hue-N`, or -1 for none. */
type Hue = number;

interface PageData {
  words: string[];
  title: Words;
  subtitle: Words[];
  rules: Words[];
  figures: { value: Words; meaning: Words; isAlarming: boolean }[];
  tree: { columns: Column[]; rows: Layer[] };
  /** Null for a file that holds only tensors. */
  graph: Graph | null;
  results: ResultTab[];
  details: { picks: Choice[]; sections: [heading: Words, ...facts: number[]][]; facts: Fact[] };
  firstPick: PickId;
}

interface Column {
  title: Words;
  meaning?: Words;
  /** 0 takes the room that is left. */
  width: number;
  isNumber: boolean;
}

/** Without `order`, it sorts by its text. `bar` is from 0 to 1. */
type Cell = [text: Words, order?: number | null, bar?: number, dot?: Hue];

/** Each comes before those within it. The first is the model. */
interface Layer {
  parent: number;
  name: Words;
  path: Words;
  className: Words;
  repeats: Words;
  note: Words;
  pick: PickId;
  startsOpen: boolean;
  cells: Cell[];
}

/** One selection. `nodes` are ranges of those that it covers. `level` is the first that shows it, at `item`. */
type Choice = [
  title: Words,
  subtitle: Words,
  sections: number[],
  rows: number[],
  nodes: [first: number, end: number][],
  item: ItemId,
  level: number,
];

/** `tone` is plain, code or quiet. */
type Fact = [label: Words, text: Words, tone: 0 | 1 | 2, link: PickId];

interface Graph {
  items: Item[];
  cards: Card[];
  /** From all boxes closed to all open. */
  levels: Level[];
  firstLevel: number;
  colourings: Colouring[];
  firstColouring: number;
  paints: [badge: Words, stripe: [hue: Hue, percent: number][]][];
  letters: [letter: Words, meaning: Words][];
  defaults: Words;
  /** A text, and the width that the layout allowed it at 10 pixels. */
  fontSample: [text: Words, width: number];
}

/** `opensAt` is the first level in which it is open, or -1. */
type Item = [
  parent: ItemId,
  card: number,
  pick: PickId,
  firstNode: number,
  endNode: number,
  opensAt: number,
  time: Words,
];

/** From its card's corner. A width of 0 puts it in the title's line. A listed op is the item `offset` on. */
type Chip = [text: Words, left: number, top: number, width: number, offset?: number];

interface Card {
  classes: Words;
  title: Words;
  note: Words;
  caption: Chip;
  repeats: Words;
  placement: [Words, Hue];
  precision: [Words, Hue];
  ops: Chip[];
  chips: Chip[];
}

type Area = [left: number, top: number, width: number, height: number];
/** `depth` is -1 for a card, and for an open box the number of those around it. */
type Placed = [...Area, item: ItemId, depth: number];
/** `line` and `ends` are SVG paths from its corner. */
type Wire = [...Area, line: Words, ends: Words, isBundle: 0 | 1];
/** One that has a `giver` is a tag, which stands for a wire from there. */
type Label = [...Area, text: Words, giver: ItemId];

interface Level {
  width: number;
  height: number;
  /** Boxes come before what they hold. */
  placed: Placed[];
  wires: Wire[];
  labels: Label[];
}

interface Colouring {
  name: Words;
  /** Where it is by time: that of each item, and for each level the tops of the two scales. */
  heat: {
    items: [milliseconds: number, badge: Words][];
    slowest: Record<"op" | "layer", [milliseconds: number, legend: Words]>[];
  } | null;
  isFaint: boolean;
  legend: [Words, Hue][];
  /** By item, a position in the graph's `paints`. Empty where it is by time. */
  paints: number[];
}

interface ResultTab {
  title: Words;
  summary: Words;
  remarks: Words[];
  entries?: Entry[];
  noise?: NoiseDot[];
  table?: Table;
}

interface Entry {
  kind: "finding" | "note" | "remark" | "warning" | "error";
  title: Words;
  remark: Words;
  lines: Words[];
  remedies?: [flags: Words, gain: Words][];
  pick: PickId;
}

/** One kernel, in decibels. */
type NoiseDot = [own: number, accumulated: number, hue: Hue, pick: PickId, layer: Words];

interface Table {
  columns: Column[];
  rows: TableRow[];
  /** The column that sorts it at first, from the greatest down, or -1. */
  sortedBy: number;
}

interface TableRow {
  pick: PickId;
  cells: Cell[];
}
