import type { Command } from "commander";
import type { Client } from "../../shared/api/client.ts";
import { EVERY_TENANT, type PersonView } from "../../shared/api/operations/people.ts";
import { type ConnectOptions, connect } from "../api/connect.ts";
import { collect, commandGroup, operatorCommand } from "../command.ts";
import { note, print, printData, printFields, printTable, WrongUsage } from "../output.ts";

interface RoleOptions extends ConnectOptions {
  tenant: string;
  role: string;
}

interface AddOptions extends ConnectOptions {
  name?: string;
  principal?: string;
  admin?: boolean;
  tenant?: string;
  role?: string[];
}

const list = operatorCommand("list", "List people and their roles.", "ambit users list").action(
  async (options: ConnectOptions) => {
    printData(options, await (await connect(options)).listPeople({}), ({ people }) =>
      printTable(
        ["Person", "Name", "Status", "Roles"],
        people.map((one) => [one.email ?? one.principal, one.name, statusOf(one), rolesOf(one)]),
      ),
    );
  },
);

const add = operatorCommand(
  "add",
  "Register a person. Without a provider, follow it with `ambit users link`.",
  'ambit users add dana@example.com --name "Dana Lee" --tenant 7 --role billing_manager',
)
  .argument("<email>")
  .option("--name <name>", "as pages show it")
  .option("--principal <id>", "the `sub` of their agents' tokens (default: the email)")
  .option("--admin", "make them an administrator")
  .option("--tenant <id>", "the tenant of the roles, or '*' for all tenants")
  .option("--role <role>", "a role in that tenant; repeatable", collect)
  .action(async (email: string, options: AddOptions) => {
    const { name, principal, admin, tenant, role = [] } = options;
    if ((tenant === undefined) !== (role.length === 0)) {
      throw new WrongUsage("Give --tenant and --role together.");
    }
    const roles = role.map((held) => ({ tenant: tenant ?? "", role: held }));
    const client = await connect(options);
    printData(options, await client.addPerson({ email, name, principal, admin, roles }), show);
  });

const update = operatorCommand(
  "update",
  "Correct a person's name, email or principal.",
  "ambit users update dana@exmaple.com --email dana@example.com",
)
  .argument("<person>", "an email, a principal or an id")
  .option("--name <name>", "as pages show it")
  .option("--email <email>", "the address that they sign in with")
  .option("--principal <id>", "the `sub` of their agents' tokens")
  .action(async (person: string, options: AddOptions & { email?: string }) => {
    const { name, email, principal } = options;
    if ((name ?? email ?? principal) === undefined) {
      throw new WrongUsage("Give --name, --email or --principal.");
    }
    const client = await connect(options);
    printData(options, await client.updatePerson({ person, name, email, principal }), show);
  });

const remove = operatorCommand(
  "remove",
  "Remove a person for good, with their roles, keys and connections.",
  "ambit users remove dana@example.com",
)
  .argument("<person>", "an email, a principal or an id")
  .action(async (person: string, options: ConnectOptions) => {
    const removed = await (await connect(options)).removePerson({ person });
    printData(options, removed, () => print("Removed."));
  });

const link = operatorCommand(
  "link",
  "Print a link where a person sets their password, once.",
  "ambit users link dana@example.com",
)
  .argument("<person>", "an email, a principal or an id")
  .action(async (person: string, options: ConnectOptions) => {
    printData(options, await (await connect(options)).createSetupLink({ person }), (made) => {
      print(made.url);
      note(`Send it to that person alone. It works once, until ${made.expires_at}.`);
    });
  });

const whoami = operatorCommand("whoami", "Show who commands act as.", "ambit users whoami").action(
  async (options: ConnectOptions) => {
    printData(options, await (await connect(options)).whoAmI({}), (me) =>
      printFields({
        Id: me.id,
        Name: me.name,
        Administrator: me.admin,
        Administers: me.administers.join(", ") || undefined,
        Roles: rolesOf(me),
      }),
    );
  },
);

const connections = operatorCommand(
  "connections",
  "List the MCP clients that people have allowed.",
  "ambit users connections",
).action(async (options: ConnectOptions) => {
  printData(options, await (await connect(options)).listConnections({}), (listed) =>
    printTable(
      ["Id", "Client", "Person", "Tenant", "Since"],
      listed.connections.map((one) => [one.id, one.client, one.person, one.tenant, one.created_at]),
    ),
  );
});

const disconnect = operatorCommand(
  "disconnect",
  "End a connection and its tokens.",
  "ambit users disconnect con_5f1c…",
)
  .argument("<id>")
  .action(async (id: string, options: ConnectOptions) => {
    const ended = await (await connect(options)).revokeConnection({ id });
    printData(options, ended, () => print("Disconnected."));
  });

export const usersCommand: Command = commandGroup(
  {
    name: "users",
    description: "Add people, give them roles, and stop them.",
    examples: ["ambit users add dana@example.com --tenant 7 --role manager"],
  },
  [
    list,
    add,
    update,
    remove,
    link,
    roleCommand("grant", "Give a person a role in a tenant.", "grantRole"),
    roleCommand("revoke", "Take a role away.", "revokeRole"),
    personCommand("promote", "Make a person an administrator.", (client, person) =>
      client.setAdmin({ person, admin: true }),
    ),
    personCommand(
      "demote",
      "Make a person no longer an administrator, and end the keys and links that they made.",
      (client, person) => client.setAdmin({ person, admin: false }),
    ),
    personCommand(
      "disable",
      "Stop a person's sessions, tokens, keys and links.",
      (client, person) => client.disablePerson({ person }),
    ),
    personCommand("enable", "Let a disabled person back in.", (client, person) =>
      client.enablePerson({ person }),
    ),
    personCommand("reset", "Forget how a person signs in, and sign them out.", (client, person) =>
      client.resetSignIn({ person }),
    ),
    whoami,
    connections,
    disconnect,
  ],
);

function personCommand(
  name: string,
  description: string,
  act: (client: Client, person: string) => Promise<PersonView>,
): Command {
  return operatorCommand(name, description, `ambit users ${name} dana@example.com`)
    .argument("<person>", "an email, a principal or an id")
    .action(async (person: string, options: ConnectOptions) => {
      printData(options, await act(await connect(options), person), show);
    });
}

function roleCommand(name: string, description: string, call: "grantRole" | "revokeRole"): Command {
  const example = `ambit users ${name} dana@example.com --tenant 7 --role billing_manager`;
  return operatorCommand(name, description, example)
    .argument("<person>", "an email, a principal or an id")
    .requiredOption("--tenant <id>", "the tenant, or '*' for all tenants")
    .requiredOption("--role <role>", "the role, as the contract spells it")
    .action(async (person: string, options: RoleOptions) => {
      const client = await connect(options);
      const { tenant, role } = options;
      printData(options, await client[call]({ person, tenant, role }), show);
    });
}

function show(person: PersonView): void {
  printFields({
    Id: person.id,
    Email: person.email ?? person.contact_email ?? undefined,
    Name: person.name,
    Principal: person.principal,
    Status: statusOf(person),
    Roles: rolesOf(person),
  });
}

function statusOf({ disabled, admin, sign_in }: PersonView): string {
  const signIn = disabled ? "disabled" : sign_in.replaceAll("_", " ");
  return admin ? `administrator, ${signIn}` : signIn;
}

function rolesOf(person: Pick<PersonView, "roles"> & Partial<PersonView>): string {
  const { roles, member_roles = [] } = person;
  const held = [
    ...roles.map(
      ({ tenant, role }) => `${role} in ${tenant === EVERY_TENANT ? "all tenants" : tenant}`,
    ),
    ...member_roles.map(({ tenant, role }) => `${role} in ${tenant} (members table)`),
  ];
  return held.join(", ") || "none";
}
