import { heldGrants } from "../../../../shared/contract/coverage.ts";
import { rolesNamed } from "../../../../shared/contract/implied.ts";
import { type Model, type Resource, resourceNamed } from "../../../../shared/contract/model.ts";
import { grantConditionsInWords } from "../../../../shared/contract/prose.ts";
import type { Grant } from "../../../../shared/contract/schema.ts";
import { resourcePath } from "../../base/paths.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge } from "../components/notice.tsx";
import { Table } from "../components/table.tsx";

/* Who sees what inside a tenant. */

export function MembersView({ model }: { model: Model }): Markup | null {
  const { contract } = model;
  const { members } = contract;
  if (!members) return null;
  const resource = members.resource && resourceNamed(model, members.resource);
  const code = (path: string | undefined): Markup | undefined =>
    path === undefined ? undefined : <code>{path}</code>;
  const others = rolesNamed(contract).filter((role) => !members.roles.includes(role));
  return (
    <Card title="Members" footer={resource && "A principal with no role is refused."}>
      <Facts>
        <Fact name="Kept in">
          {resource ? <a href={resourcePath(resource)}>{resource.name}</a> : "Ambit"}
        </Fact>
        <Fact name="Customers' roles">{members.roles.join(", ")}</Fact>
        <Fact name="Administrators">{members.administrators.join(", ") || undefined}</Fact>
        <Fact name="Roles that only you give">{others.join(", ") || undefined}</Fact>
        <Fact name="Principal">{code(members.principalKey)}</Fact>
        <Fact name="Role">{code(members.roleKey)}</Fact>
        <Fact name="Email">{code(members.email)}</Fact>
        <Fact name="Name">{code(members.name)}</Fact>
        <Fact name="Tenant's name">{code(members.tenantName)}</Fact>
      </Facts>
    </Card>
  );
}

/** Each resource against each role that their grants name. */
export function RoleMatrix({ resources }: { resources: Resource[] }): Markup | null {
  const grants = resources.flatMap(({ spec }) => spec.grants ?? []);
  if (grants.length === 0) return null;
  const roles = [...new Set(grants.flatMap((grant) => grant.roles ?? []))];
  return (
    <Card
      title="Who sees what"
      footer="A role also has what anyone has. Each resource's page gives the conditions."
      flush
    >
      <Table label="Who sees what" heads={["Resource", ...roles, "Anyone"]}>
        {resources.map((resource) => (
          <tr>
            <th scope="row">
              <a href={resourcePath(resource)}>{resource.name}</a>
            </th>
            {[...roles.map((role) => [role]), []].map((held) => (
              <td>
                <Reach grants={heldGrants(resource.spec, held) ?? []} />
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Reach({ grants }: { grants: Grant[] }): Markup {
  if (grants.length === 0) return <span class="muted">Nothing</span>;
  const everyRow = grants.filter(({ where }) => where.length === 0);
  if (everyRow.some(({ fields }) => !fields)) return <Badge tone="info">All</Badge>;
  if (everyRow.length > 0) return <Badge>Some fields</Badge>;
  return <Badge>{grants.some(({ fields }) => !fields) ? "Some rows" : "Some of both"}</Badge>;
}

export function GrantsView({ grants }: { grants: Grant[] }): Markup {
  return (
    <Card
      title="Grants"
      footer="A question sees the rows of those grants that cover every field it uses."
      flush
    >
      <Table label="Grants" heads={["To", "Fields", "Rows"]}>
        {grants.map(({ roles, fields, where }) => (
          <tr>
            <th scope="row">{roles?.join(", ") ?? "Anyone"}</th>
            <td>{fields ? <code>{fields.join(", ")}</code> : "All"}</td>
            <td class="wide">
              {where.length > 0 ? `Where ${grantConditionsInWords(where)}` : "All of the tenant's"}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
