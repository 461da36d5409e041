/** The block that most test contracts begin with: the tenant and the principal come from the token. */
export const CONTEXT = `
CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
  BIND principal FROM HTTP_CLAIM sub REQUIRED
END
`;
