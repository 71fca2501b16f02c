// What `../html` writes. A number that stands for a text is an index into `texts`.

type Severity = 'error' | 'warning' | 'notice';
type Kind = 'switch' | 'adapter' | 'router' | 'aggregation';
/** A text; or the index of a node, its port, and perhaps a text to call it by. */
type PlaceData = number | [number, number | null, number?];

interface PortData {
  n: number;
  label?: number;
  guid?: string;
  lids?: [number, number];
  to?: [number, number];
  silence?: number;
  is?: [number, number, number];
  cable?: [number, number][];
}

interface NodeData {
  name: string;
  guid: string;
  kind: Kind;
  tier: number | null;
  made_up_guid?: boolean;
  description?: string;
  host?: number;
  rail?: number;
  absence?: ['gone' | 'silent' | 'replaced', number];
  facts: [number, number][];
  ports: PortData[];
}

interface FindingOf<P> {
  code: string;
  severity: Severity;
  title: string;
  evidence: string;
  next_step: string;
  advice: string | null;
  places: P[][];
  hops: P[][];
  named: P[];
  breaks_routes: boolean;
  accepted: string | null;
}

interface FailureOf<P> {
  subject: string;
  why: string;
  of_neighbour: boolean;
  places: P[];
}

type CellData = number | PlaceData[];

interface TableData {
  id: string;
  title: string;
  note: string;
  empty: string;
  columns: { title: string; is_number: boolean }[];
  rows: CellData[][];
}

interface Data {
  nodes: NodeData[];
  summary: [string, string][];
  findings: FindingOf<PlaceData>[];
  failures: FailureOf<PlaceData>[];
  skipped: [string, string][];
  unjudged: [string, string][];
  tables: TableData[];
  texts: string[];
}

// What the page makes of it.

/** How something is marked. */
type Tone = Severity | 'silent' | 'gone';
type Finding = FindingOf<Place> & { number: number };
type Failure = FailureOf<Place>;

interface Port {
  node: FabricNode;
  number: number;
  /** On the front panel. */
  label?: string;
  guid?: string;
  lids?: [number, number];
  peer?: Port;
  /** Its peer in the earlier scan, if this one lacks that node. */
  formerPeer?: Port;
  silence?: string;
  /** Its state, rate and errors. */
  values?: string[];
  cable: [string, string][];
  findings?: Finding[];
  tone?: Tone;
}

interface FabricNode {
  name: string;
  guid: string;
  hasRealGuid: boolean;
  kind: Kind;
  tier: number | null;
  description?: string;
  host?: string;
  rail?: string;
  /** Why only the earlier scan has it. */
  absence?: string;
  /** Whether another node has its place. It is then not drawn. */
  isReplaced: boolean;
  facts: [string, string][];
  ports: Port[];
  findings: Finding[];
  failures: Failure[];
  /** The gravest of all that touches it. */
  tone?: Tone;
  /** The same, but for what is about one of its links. */
  ownTone?: Tone;
}

interface Place {
  text: string;
  node?: FabricNode;
  port?: Port;
}

interface Fabric {
  nodes: FabricNode[];
  byGuid: Map<string, FabricNode>;
  findings: Finding[];
  failures: Failure[];
  cell(data: CellData): string | Place[];
}

/** What the address names. `missing` says what it asked for in vain. */
interface Choice {
  node?: FabricNode;
  port?: Port;
  finding?: Finding;
  missing?: string;
}

interface Match {
  node: FabricNode;
  port?: Port;
  /** What matched, unless its name did. */
  why: string;
}

/** Switches that the picture frames together. */
interface Group {
  /** Ever shorter. The picture takes the first that fits. */
  captions: string[];
  /** One for each tier, from the top. */
  rows: FabricNode[][];
  /** Whether it spans the picture, above the groups that have leaves. */
  isUpper: boolean;
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

interface Layout {
  width: number;
  height: number;
  /** The scale at which it fits the room that it was made for. */
  scale: number;
  frames: { group: Group; box: Box }[];
  boxes: Map<FabricNode, Box>;
  /** Around the nodes that hang from each switch. */
  blocks: Map<FabricNode, Box>;
  /** Whether each tier is one line, so that its links can be drawn without crossing nodes. */
  isFlat: boolean;
  frameOf: Map<FabricNode, number>;
}

/** A point of the layout is at `point * scale + offset` on a screen of this size. */
type View = Box & { scale: number };
