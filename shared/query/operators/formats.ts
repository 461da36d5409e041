import { type SQL, sql } from "drizzle-orm";
import { quote } from "../../base/words.ts";
import { unsupported } from "../tree/build.ts";
import { MYSQL_EXACT_TEXT } from "./storage.ts";
import { commas, fill } from "./table.ts";

/* The formats of Postgres's `to_char`, and how MySQL gives the very same text. */

/** Each number's formula on MySQL, and the width that it is filled to with zeros. */
const NUMBERS: Record<string, [mysql: string, width: number]> = {
  YYYY: ["year({0})", 4],
  YYY: ["mod(year({0}), 1000)", 3],
  YY: ["mod(year({0}), 100)", 2],
  Y: ["mod(year({0}), 10)", 1],
  IYYY: ["(yearweek({0}, 3) div 100)", 4],
  IYY: ["mod(yearweek({0}, 3) div 100, 1000)", 3],
  IY: ["mod(yearweek({0}, 3) div 100, 100)", 2],
  IW: ["week({0}, 3)", 2],
  ID: ["(weekday({0}) + 1)", 1],
  CC: ["((year({0}) + 99) div 100)", 2],
  Q: ["quarter({0})", 1],
  MM: ["month({0})", 2],
  WW: ["((dayofyear({0}) + 6) div 7)", 2],
  W: ["((dayofmonth({0}) + 6) div 7)", 1],
  DDD: ["dayofyear({0})", 3],
  DD: ["dayofmonth({0})", 2],
  D: ["dayofweek({0})", 1],
  J: ["(to_days({0}) + 1721060)", 1],
  HH24: ["hour({0})", 2],
  HH12: ["(mod(hour({0}) + 11, 12) + 1)", 2],
  HH: ["(mod(hour({0}) + 11, 12) + 1)", 2],
  MI: ["minute({0})", 2],
  SSSS: ["(hour({0}) * 3600 + minute({0}) * 60 + second({0}))", 1],
  SS: ["second({0})", 2],
};

const MONTHS =
  "January February March April May June July August September October November December";
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";
const AFTER_NOON = "hour({0}) div 12 + 1";

/** Each choice among words: what chooses, the words, and the width that spaces fill them to. */
const WORDS: Record<string, [place: string, words: string, width?: number]> = {
  Month: ["month({0})", MONTHS, 9],
  Mon: ["month({0})", MONTHS.replace(/(?<=\w{3})\w+/g, "")],
  Day: ["dayofweek({0})", DAYS, 9],
  Dy: ["dayofweek({0})", DAYS.replace(/(?<=\w{3})\w+/g, "")],
  RM: ["month({0})", "I II III IV V VI VII VIII IX X XI XII", 4],
  AM: [AFTER_NOON, "AM PM"],
  PM: [AFTER_NOON, "AM PM"],
  "A.M.": [AFTER_NOON, "A.M. P.M."],
  "P.M.": [AFTER_NOON, "A.M. P.M."],
};

const FRACTIONS: Record<string, number> = {
  MS: 3,
  US: 6,
  FF1: 1,
  FF2: 2,
  FF3: 3,
  FF4: 4,
  FF5: 5,
  FF6: 6,
};

/** Postgres knows these too, and would not read them as the shorter ones that they start with. */
const OTHERS = ["IDDD", "SSSSS", "Y,YYY"];

const KEYWORDS = [...[NUMBERS, WORDS, FRACTIONS].flatMap(Object.keys), ...OTHERS]
  .flatMap((key) => [key, key.toUpperCase(), key.toLowerCase()])
  .sort((a, b) => b.length - a.length);

const PART = new RegExp(
  `(FM|fm)?(${KEYWORDS.join("|").replaceAll(".", "\\.")})(TH|th)?|"([^"\\\\]*)"|([^A-Za-z"\\\\]+)`,
  "gy",
);

const MAX_FORMAT_LENGTH = 250;

interface Part {
  /** Without one, it is plain text. */
  keyword?: string;
  text: string;
  /** `FM`. */
  isUnpadded: boolean;
  /** `TH` or `th`. */
  ordinal?: string;
}

/** It refuses a format with any other letter outside quotes. */
export function partsOfFormat(format: string): Part[] {
  const found = [...format.slice(0, MAX_FORMAT_LENGTH).matchAll(PART)];
  const isWhole = found.length > 0 && found.map(([whole]) => whole).join("") === format;
  if (!isWhole || found.some(([, , keyword = ""]) => OTHERS.includes(keyword.toUpperCase()))) {
    const next =
      'Use parts such as YYYY, MM, DD, Mon, HH24 and MI, and put other letters in "quotes".';
    unsupported(`The format ${quote(format)}`, next);
  }
  return found.map(([, mode, keyword, ordinal, quoted, plain]) => ({
    ...{ keyword, ordinal, text: quoted ?? plain ?? "" },
    isUnpadded: mode !== undefined,
  }));
}

/** The keywords of a format, in upper case. */
export function keywordsOf(format: string): string[] {
  return partsOfFormat(format).flatMap(({ keyword }) => keyword?.toUpperCase() ?? []);
}

export function timeOnMysql(time: SQL, format: string): SQL {
  const parts = partsOfFormat(format).map((part) => partOnMysql(time, part));
  // The first part is NULL where the time is, even in a format of plain text.
  return fill(MYSQL_EXACT_TEXT, [sql`concat(left(${time}, 0), ${commas(parts)})`]);
}

function partOnMysql(time: SQL, { keyword, text, isUnpadded, ordinal }: Part): SQL {
  if (keyword === undefined) return sql`${text}`;
  const upper = keyword.toUpperCase();
  const [place, list, padding = 0] =
    Object.entries(WORDS).find(([key]) => key.toUpperCase() === upper)?.[1] ?? [];
  if (place && list) {
    const cased =
      keyword === upper ? list.toUpperCase() : /^[a-z]/.test(keyword) ? list.toLowerCase() : list;
    const words = cased.split(" ").map((word) => `'${word.padEnd(isUnpadded ? 0 : padding)}'`);
    return fill(`elt(${place}, ${words})`, [time]);
  }
  const [number = `(microsecond({0}) div ${10 ** (6 - (FRACTIONS[upper] ?? 0))})`, width = 1] =
    NUMBERS[upper] ?? [];
  const length = FRACTIONS[upper] ?? (isUnpadded ? 1 : width);
  const digits = length > 1 ? `lpad(${number}, ${length}, '0')` : number;
  if (!ordinal) return fill(digits, [time]);
  const ending = `coalesce(if(mod(${number}, 100) div 10 = 1, null, elt(mod(${number}, 10), 'st', 'nd', 'rd')), 'th')`;
  return fill(`${digits}, ${ordinal === "TH" ? `upper(${ending})` : ending}`, [time]);
}

export const NUMBER_FORMAT = /^(FM)?[$LS]?[09,G]{1,30}([.D][09]{1,20})?( ?%|MI|PR|S)?$/i;

/**
 * The number formats that MySQL can match: no sign or locale, and commas only between thousands.
 */
const PLAIN_NUMBER_FORMAT = /^(FM|fm)?(\$?)([09]+|[09]{1,3}(?:,[09]{3})+)(?:\.([09]+))?( ?%)?$/;

/** For a number that is no float. */
export function numberOnMysql(value: SQL, format: string): SQL | undefined {
  const [, isUnpadded, before, whole, fraction = "", after = ""] =
    PLAIN_NUMBER_FORMAT.exec(format) ?? [];
  if (!whole) return undefined;
  const places = whole.replaceAll(",", "");
  const rounded = `round({0}, ${fraction.length})`;
  const size = `cast(abs(${rounded}) as decimal(65, ${fraction.length}))`;

  const least = Math.max(places.replace(/^9+/, "").length, fraction ? 0 : 1);
  const own = `trim(leading '0' from substring_index(${size}, '.', 1))`;
  const filled = `concat(repeat('0', ${least} - char_length(${own})), ${own})`;
  const grouped =
    whole === places
      ? filled
      : `regexp_replace(${filled}, '(?<=[0-9])(?=([0-9][0-9][0-9])+$)', ',')`;

  const kept = isUnpadded ? fraction.replace(/9+$/, "").length : fraction.length;
  const decimals = `substring_index(${size}, '.', -1)`;
  const shortened = `left(${decimals}, ${kept}), trim(trailing '0' from substring(${decimals}, ${kept + 1}))`;
  const digits = `concat(${grouped}${fraction && `, '.', ${shortened}`})`;
  // Of zero, FM9.9 would leave only the point.
  const number = `concat(if(${rounded} < 0, '-', ''), if(${digits} = '.', '0.', ${digits}))`;

  const pattern = whole + (fraction && `.${fraction}`);
  const overflow = `concat(if({0} < 0, '-', ''), '${pattern.replace(/\d/g, "#")}')`;
  const text = `if(abs(${rounded}) >= 1${"0".repeat(places.length)}, ${overflow}, ${number})`;
  const padded = isUnpadded ? text : `lpad(${text}, ${pattern.length + 1}, ' ')`;
  return fill(MYSQL_EXACT_TEXT, [fill(`concat('${before}', ${padded}, '${after}')`, [value])]);
}
