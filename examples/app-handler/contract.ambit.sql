CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
  BIND principal FROM HTTP_CLAIM sub REQUIRED
END

CREATE CAPABILITY orders.propose_cancel
  DESCRIPTION 'Propose to cancel a paid order and refund it.'
  USING CONTEXT app
  SOURCE main
  ON orders
  PRIMARY KEY id
  TENANT KEY tenant_id
  ARG order_id NUMBER REQUIRED
  LOOKUP order_id BY id
  ALLOW READ id, status
  PROPOSE ACTION cancel
  CONFLICT GUARD version
  PATCH status = 'canceled'
  TRANSITION status ALLOW paid -> canceled
  APPROVAL ROLE support_lead
  WRITEBACK APP HANDLER EXECUTOR orders
END
