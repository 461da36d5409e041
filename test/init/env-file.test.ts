import { expect, test } from "vitest";
import { parseEnvFile, tidyUrl } from "../../cli/env-file.ts";

test.each([
  ["URL=a", "a"],
  ["# URL=old\r\nexport URL = a # mine\r\n", "a"],
  ['URL="a # b" # mine', "a # b"],
  ["URL='$HOST \"a\"'", '$HOST "a"'],
  ["URL=p#ss$word", "p#ss$word"],
  [`HOST=db\nURL="x@\${HOST}/$HOST\\$HOST"`, "x@db/db$HOST"],
  ['URL=a\nKEY="line\nURL=inside"\n', "a"],
  ["URL=\nOTHER=a", ""],
  [`URL=db:\${AMBIT_TEST_UNSET:-5432}`, "db:5432"],
])("%j sets URL to %j", (text, value) => {
  expect(parseEnvFile(text).get("URL")).toBe(value);
});

test.each(["p@ss#w/rd%", "a?b", "12/34", "a:b c", "plain"])(
  "the password %j works raw or encoded",
  (password) => {
    for (const written of [password, encodeURIComponent(password)]) {
      const url = new URL(
        tidyUrl(`postgresql+psycopg://me:${written}@db.test:5432/app?sslmode=require`),
      );
      expect([url.protocol, decodeURIComponent(url.password), url.host, url.pathname]).toEqual([
        "postgresql:",
        password,
        "db.test:5432",
        "/app",
      ]);
    }
  },
);

test("an @ among the parameters is no credential", () => {
  const url = "postgres://me:p%40w@db.test/app?application_name=a@b";
  expect(tidyUrl(url)).toBe(url);
});
