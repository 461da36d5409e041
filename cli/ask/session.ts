import { refuse } from "../../shared/base/errors.ts";
import { quote } from "../../shared/base/words.ts";
import { type Agent, connectAgent } from "../agent.ts";
import { type Endpoint, type EndpointOptions, findEndpoint } from "../mcp/endpoint.ts";
import { EXIT, note, print, printJson, reportFailure, safeText } from "../output.ts";
import { showCatalog } from "./catalog.ts";
import { Chat, type Step } from "./chat.ts";
import { Lines } from "./lines.ts";
import { protectLast } from "./protect.ts";
import { type ChosenModel, chooseModel, type ProviderOptions } from "./providers.ts";
import { showDetails, showProse, showReply, showStep } from "./show.ts";

const MAX_QUESTION_LENGTH = 20_000;

const HELP = `Type a question, or:
  /details              the calls behind the last reply, with their evidence ids
  /catalog [RESOURCE]   what can be asked about
  /protect [area.name]  save the last table's plan as a named tool
  /new                  forget this conversation
  /exit                 leave, as Ctrl-D does. Ctrl-C stops a question`;

export interface AskOptions extends EndpointOptions, ProviderOptions {
  maxRounds: number;
  contract: string;
  yes?: boolean;
  json?: boolean;
}

/** Answers one question, or with none chats until the input ends. Returns the exit code. */
export async function runAsk(question: string | undefined, options: AskOptions): Promise<number> {
  const chosen = chooseModel(options);
  const endpoint = await findEndpoint(options);
  const agent = await connectAgent(endpoint.url, endpoint.token);
  const lines = new Lines();
  try {
    const chat = await Chat.open(agent, chosen, options.maxRounds);
    if (!options.yes) await askConsent(lines, chosen, endpoint);
    const session = new Session({ agent, chat, lines, endpoint, options });
    return await (question === undefined ? session.converse() : session.take(question.trim()));
  } finally {
    lines.close();
    await agent.close();
  }
}

/** A server on this machine is asked about too, since it may be a proxy for one elsewhere. */
async function askConsent(lines: Lines, chosen: ChosenModel, endpoint: Endpoint): Promise<void> {
  const whose = endpoint.caller ? `the tenant ${endpoint.caller.tenant}` : endpoint.url;
  note(safeText(`This sends data of ${whose} to ${chosen.origin} (${chosen.name}):`));
  note("your questions, the names of tools and fields, and every row that the model reads.");
  const answer = lines.isTerminal ? await lines.read("Go on? [y/N] ") : undefined;
  if (/^y(es)?$/i.test(answer ?? "")) return;
  refuse("NOT_ALLOWED", "Nothing was sent.", "To agree, answer y at a terminal, or add --yes.");
}

interface Parts {
  agent: Agent;
  chat: Chat;
  lines: Lines;
  endpoint: Endpoint;
  options: AskOptions;
}

class Session {
  private steps: Step[] = [];
  private lastTurnStart = 0;

  constructor(private readonly parts: Parts) {}

  async converse(): Promise<number> {
    const { lines } = this.parts;
    if (lines.isTerminal) note(`\n${HELP}`);
    let exitCode: number = EXIT.ok;
    for (;;) {
      if (lines.isTerminal) note("");
      const line = await lines.read("ask> ");
      if (line === undefined && lines.isTerminal) note("");
      if (line === undefined || /^\/?(exit|quit)$/i.test(line)) break;
      if (line !== "") exitCode = Math.max(exitCode, await this.take(line));
    }
    // A person has seen each failure. A script has only the exit code.
    return lines.isTerminal ? EXIT.ok : exitCode;
  }

  async take(line: string): Promise<number> {
    const { lines, options } = this.parts;
    try {
      const work = (signal: AbortSignal): Promise<void> =>
        line.startsWith("/") ? this.command(line.split(/\s+/)) : this.answer(line, signal);
      if (await lines.interruptible(work)) return EXIT.ok;
      note("Stopped.");
      return EXIT.refused;
    } catch (error) {
      return reportFailure(error, Boolean(options.json));
    }
  }

  private async answer(question: string, signal: AbortSignal): Promise<void> {
    const { chat, lines, options } = this.parts;
    if (question === "" || question.length > MAX_QUESTION_LENGTH) {
      refuse("INVALID_ARGUMENTS", "A question has 1 to 20,000 characters.", "Ask again.");
    }
    if (lines.isTerminal) note("· asking the model");
    this.lastTurnStart = this.steps.length;
    const onStep = (step: Step): void => {
      this.steps.push(step);
      if (!options.json) showStep(step);
    };
    const onRemark = options.json ? () => {} : showProse;
    const turn = await chat.ask(question, { onStep, onRemark }, signal);
    if (options.json) printJson({ ok: true, ...turn });
    else showReply(turn);
  }

  private async command([name = "", ...words]: string[]): Promise<void> {
    const { agent, chat, endpoint, options } = this.parts;
    switch (name.toLowerCase()) {
      case "/details":
        return showDetails(this.steps.slice(this.lastTurnStart));
      case "/catalog":
        return showCatalog(agent, chat, words[0]);
      case "/protect":
        return protectLast(this.steps, words, { file: options.contract, caller: endpoint.caller });
      case "/new":
        chat.forget();
        this.steps = [];
        return print("The model has forgotten this conversation.");
      case "/help":
        return print(HELP);
      default:
        return refuse("INVALID_ARGUMENTS", `There is no command ${quote(name)}.`, "Type /help.");
    }
  }
}
