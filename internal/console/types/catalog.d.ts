// The parts of package wire that describe the caller, agents, tools, triggers and usage.

type Resource = "agents" | "tools" | "agenttriggers" | "agentruns" | "backgroundtasks" | "threads";

interface Caller {
  user: string;
  namespaces: string[];
  allNamespaces: boolean;
  defaultNamespace: string;
  rights: Partial<Record<Resource, string[]>>;
}

interface Readiness {
  namespace: string;
  ready: boolean;
  message?: string;
}

interface Agent extends Readiness {
  name: string;
  description: string;
  modelId: string;
}

interface Tool extends Readiness {
  name: string;
  description: string;
  type: string;
}

interface Trigger extends Readiness {
  id: string;
  agentId: string;
  type: string;
  cron?: string;
  timeZone?: string;
  suspended: boolean;
  nextTime?: string;
  lastTime?: string;
  lastRunId?: string;
  lastSkipped?: { time: string; message: string };
}

interface UsageReport {
  usage: UsageRow[];
  total: number;
  budgets: Budget[];
}

interface UsageRow {
  day: string;
  namespace: string;
  agentId: string;
  totalTokens: number;
  subagentTokens?: number;
}

interface Budget {
  namespace: string;
  agentId: string;
  tokensPerDay?: number;
  usedTokens: number;
  spentUntil?: string;
}
