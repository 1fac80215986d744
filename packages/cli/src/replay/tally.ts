export interface Tally<Row> {
  /** The row of `key`, made if it is new. */
  row(key: string): Row;
  /** The heaviest rows first. */
  top(count: number): Row[];
  readonly size: number;
  /** False once rows have been dropped, after which counts and `size` may be too low. */
  readonly exact: boolean;
}

/** A table of at most `maxRows`. When it is full the lighter half goes, so the heavy rows stay. */
export function createTally<Row>(
  maxRows: number,
  create: (key: string) => Row,
  heavierFirst: (a: Row, b: Row) => number,
): Tally<Row> {
  let rows = new Map<string, Row>();
  let exact = true;
  const heaviest = (count: number) => [...rows].sort((a, b) => heavierFirst(a[1], b[1])).slice(0, count);
  return {
    row(key) {
      let row = rows.get(key);
      if (row !== undefined) return row;
      if (rows.size >= maxRows) [rows, exact] = [new Map(heaviest(maxRows / 2)), false];
      rows.set(key, (row = create(key)));
      return row;
    },
    top: (count) => heaviest(count).map(([, row]) => row),
    get size() {
      return rows.size;
    },
    get exact() {
      return exact;
    },
  };
}
