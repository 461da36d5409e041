/** Notes that expire: which questions and proposals have been paid for. */
export class Marks {
  constructor(private readonly sql: SqlStorage) {}

  get(key: string[], now: number): string | undefined {
    const query = "select value from marks where key = ? and expires_at > ?";
    return this.sql.exec<{ value: string }>(query, JSON.stringify(key), now).toArray()[0]?.value;
  }

  set(key: string[], value: string, expiresAt: number): void {
    this.sql.exec("replace into marks values (?, ?, ?)", JSON.stringify(key), value, expiresAt);
  }
}
