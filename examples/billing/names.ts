/** The made-up words that the demo's rows are put together from. */
export const TENANTS = [
  { id: "acme", name: "Acme Analytics", customers: 80 },
  { id: "globex", name: "Globex Cloud", customers: 40 },
  { id: "initech", name: "Initech Software", customers: 15 },
];

export const PLANS = [
  { id: "starter", name: "Starter", baseCents: 4_900, seatCents: 800, mostSeats: 10 },
  { id: "team", name: "Team", baseCents: 19_900, seatCents: 1_250, mostSeats: 40 },
  { id: "business", name: "Business", baseCents: 59_900, seatCents: 1_875, mostSeats: 120 },
  { id: "enterprise", name: "Enterprise", baseCents: 199_900, seatCents: 2_400, mostSeats: 300 },
];

export const REGIONS = ["Americas", "Americas", "Europe", "Europe", "Asia Pacific"];

export const PLACES = (
  "Alder Bluebird Cedar Driftwood Ember Foxglove Granite Harbor Ironwood Juniper Kestrel " +
  "Lakeside Meridian Northgate Orchard Pinecrest Quarry Redwood Summit Tidewater Upland " +
  "Vantage Westbrook"
).split(" ");

export const TRADES = [
  { word: "Logistics", industry: "transport" },
  { word: "Health", industry: "health" },
  { word: "Capital", industry: "finance" },
  { word: "Outfitters", industry: "retail" },
  { word: "Labs", industry: "software" },
  { word: "Foods", industry: "retail" },
  { word: "Systems", industry: "software" },
];

export const COMPLAINTS = [
  { topic: "billing", subject: "Charged twice this month" },
  { topic: "billing", subject: "Please add our VAT number to invoices" },
  { topic: "billing", subject: "Why is there a late fee?" },
  { topic: "access", subject: "Single sign-on loops back to the login page" },
  { topic: "access", subject: "New teammate never got the invitation" },
  { topic: "bug", subject: "Export stops at 10,000 rows" },
  { topic: "bug", subject: "Dashboard shows yesterday's figures" },
  { topic: "question", subject: "How do we move to annual billing?" },
];

export const CREDIT_REASONS = ["Outage", "Charged for unused seats", "Referral", "Slow support"];
