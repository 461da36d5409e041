import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import type { Client, InputOf } from "../../shared/api/client.ts";
import { ProposalSort, type ProposalView } from "../../shared/api/operations/proposal.ts";
import { ProposalState } from "../../shared/tools/proposal.ts";
import {
  type ConnectOptions,
  connect,
  connectReviewer,
  type ReviewerOptions,
  withReviewer,
} from "../api/connect.ts";
import { commandGroup, operatorCommand } from "../command.ts";
import { EXIT, note, print, printData } from "../output.ts";
import { printProposal, printProposals, printRejections, printReplay } from "../print-proposal.ts";

interface ActOptions extends ReviewerOptions {
  reason?: string;
  digest?: string;
}

interface ListOptions extends ConnectOptions {
  status?: ProposalState;
  tenant?: string;
  capability?: string;
  mine?: boolean;
  search?: string;
  stale?: boolean;
  sort?: InputOf<"listProposals">["sort"];
  limit?: string;
  cursor?: string;
}

type ReconcileOptions = ReviewerOptions & Omit<InputOf<"reconcileProposal">, "id">;

const POLL = { times: 30, intervalMs: 500 };
const ID = "pr_3f9c1a7be2d04c5f8a6b0e41";
const AS_DANA = "--as dana --role billing_lead";

const list = operatorCommand(
  "list",
  "List proposals, by default newest first",
  "ambit proposals list --status pending",
)
  .addOption(
    new Option("--status <state>", "only those in this state").choices(ProposalState.options),
  )
  .option("--tenant <id>", "only this tenant's")
  .option("--capability <name>", "only this capability's")
  .option("--mine", "only those that wait for you")
  .option("--search <words>", "only those with all of these words, such as a name or an amount")
  .option("--stale", "only those whose rows have changed since")
  .addOption(new Option("--sort <order>", "which come first").choices(ProposalSort.options))
  .option("--limit <n>", "how many, up to 200")
  .option("--cursor <cursor>", "go on from the last page")
  .action(async (options: ListOptions) => {
    const { status: state, tenant, capability, limit, cursor, mine, search, stale, sort } = options;
    const filter = { state, tenant, capability, limit, cursor, search, stale, sort };
    const client = await connect(options);
    const page = await client.listProposals({ ...filter, waiting_for: mine ? "me" : undefined });
    printData(options, page, ({ proposals }) => {
      printProposals(proposals);
      if (page.partial) note("Only the newest 1000 were sorted. A filter reaches further back.");
      if (page.cursor) note(`There are more: add --cursor ${page.cursor}`);
    });
  });

const show = aboutOne("show", "Show a proposal, and whether its rows are still fresh").action(
  async (id: string, options: ReviewerOptions) => {
    const client = await connectAsAsked(options, id);
    printData(options, await client.getProposal({ id }), printProposal);
  },
);

const approve = withReason(aboutOne("approve", "Approve it; the last approval applies it", AS_DANA))
  .option("--digest <digest>", "approve only if this is its digest")
  .action(async (id: string, options: ActOptions) => {
    const client = await connectReviewer(options, id);
    const digest = options.digest ?? (await client.replayProposal({ id })).digest;
    const proposal = await settled(
      client,
      client.approveProposal({ id, digest, reason: options.reason }),
    );
    const isHeldUp = proposal.state === "approved" && proposal.next_attempt_at !== undefined;
    report(options, proposal, isHeldUp ? [] : ["pending", "approved", "applied"]);
  });

const reject = withReason(
  aboutOne("reject", "Reject it for good", `${AS_DANA} --reason "Not agreed"`),
)
  .argument("[more...]", "further proposals, to reject with the same reason")
  .action(async (id: string, more: string[], options: ActOptions) => {
    const { reason } = options;
    const client = await connectReviewer(options, id);
    if (more.length === 0)
      return report(options, await client.rejectProposal({ id, reason }), ["rejected"]);
    const done = await client.rejectProposals({ ids: [id, ...more], reason });
    printData(options, done, printRejections);
    if (done.refused.length > 0) process.exitCode = EXIT.refused;
  });

const apply = withReason(
  aboutOne("apply", "Commit an approved proposal; safe to repeat", AS_DANA),
).action(async (id: string, options: ActOptions) => {
  const client = await connectReviewer(options, id);
  const proposal = await settled(client, client.applyProposal({ id, reason: options.reason }));
  report(options, proposal, ["applied"]);
});

const revert = withReason(aboutOne("revert", "Propose to undo an applied change", AS_DANA)).action(
  async (id: string, options: ActOptions) => {
    const client = await connectAsAsked(options, id);
    const proposal = await client.revertProposal({ id, reason: options.reason });
    printData(options, proposal, printProposal);
  },
);

const cancel = withReason(
  aboutOne("cancel", "Withdraw a proposal that has not been applied"),
).action(async (id: string, options: ActOptions) => {
  const client = await connectAsAsked(options, id);
  report(options, await client.cancelProposal({ id, reason: options.reason }), ["canceled"]);
});

const reconcile = aboutOne(
  "reconcile",
  "Settle an unknown proposal; `show` puts its rows' present state beside it",
  '--outcome applied --reason "The fee is 0.00"',
)
  .addOption(
    new Option("--outcome <outcome>", "what became of it")
      .choices(["applied", "conflict", "failed"])
      .makeOptionMandatory(),
  )
  .requiredOption("--reason <text>", "how you know")
  .action(async (id: string, options: ReconcileOptions) => {
    const { outcome, reason } = options;
    const client = await connectAsAsked(options, id);
    report(options, await client.reconcileProposal({ id, outcome, reason }), [outcome]);
  });

const replay = aboutOne("replay", "Tell a proposal's whole story, from the ledger alone").action(
  async (id: string, options: ReviewerOptions) => {
    const client = await connectAsAsked(options, id);
    printData(options, await client.replayProposal({ id }), printReplay);
  },
);

const link = operatorCommand(
  "link",
  "Make a link with which one reviewer can decide once, without signing in",
  `ambit proposals link ${ID} --reviewer dana@example.com`,
)
  .argument("<id>", "the proposal")
  .requiredOption("--reviewer <email>", "a registered person who holds the role")
  .action(async (id: string, options: ConnectOptions & { reviewer: string }) => {
    const made = await (await connect(options)).linkProposal({ id, reviewer: options.reviewer });
    printData(options, made, ({ url, reviewer, expires_at }) => {
      print(url);
      note(
        `Send it to ${reviewer} alone, and never through an agent. It expires at ${expires_at}.`,
      );
    });
  });

export const proposalsCommand: Command = commandGroup(
  {
    name: "proposals",
    description: "Review, apply and undo the changes that agents propose",
    examples: ["ambit proposals list", `ambit proposals approve ${ID} ${AS_DANA}`],
  },
  [list, show, approve, reject, apply, revert, cancel, reconcile, replay, link],
);

function aboutOne(name: string, description: string, exampleOptions = ""): Command {
  const example = `ambit proposals ${name} ${ID} ${exampleOptions}`.trim();
  return withReviewer(operatorCommand(name, description, example)).argument("<id>", "the proposal");
}

function withReason(command: Command): Command {
  return command.option("--reason <text>", "why, for the record");
}

/** What needs no approval role is done as the operator, unless a reviewer is named. */
function connectAsAsked(options: ReviewerOptions, id: string): Promise<Client> {
  return (options.as ?? options.role) ? connectReviewer(options, id) : connect(options);
}

/** Another request may be in the middle of the commit. Exit 0 has to mean that it was made. */
async function settled(client: Client, answer: Promise<ProposalView>): Promise<ProposalView> {
  let proposal = await answer;
  for (let polls = 0; proposal.state === "applying" && polls < POLL.times; polls++) {
    await sleep(POLL.intervalMs);
    proposal = await client.getProposal({ id: proposal.proposal_id });
  }
  return proposal;
}

function report(options: ConnectOptions, proposal: ProposalView, hoped: ProposalState[]): void {
  printData(options, proposal, printProposal);
  if (!hoped.includes(proposal.state)) process.exitCode = EXIT.refused;
}
