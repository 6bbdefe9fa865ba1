/* HIP programs that build, launch and destroy graphs. */
#include "scenarios.h"

typedef void *Graph, *Node;
typedef struct {
  unsigned block[3];
  void **extra, *function;
  unsigned grid[3];
  void **arguments;
  unsigned shared_bytes;
} KernelNode;
typedef struct {
  void *address;
  unsigned element_bytes;
  size_t height, pitch;
  unsigned value;
  size_t width;
} FillNode;

int hipMalloc(void *, size_t), hipStreamDestroy(Stream);
int hipStreamBeginCapture(Stream, int), hipStreamEndCapture(Stream, Graph *);
int hipGraphCreate(Graph *, unsigned), hipGraphDestroy(Graph), hipGraphExecDestroy(void *);
int hipGraphInstantiate(void **, Graph, void *, char *, size_t), hipGraphLaunch(void *, Stream);
int hipGraphAddKernelNode(Node *, Graph, const Node *, size_t, const KernelNode *);
int hipGraphAddEmptyNode(Node *, Graph, const Node *, size_t);
int hipGraphAddChildGraphNode(Node *, Graph, const Node *, size_t, Graph);
int hipGraphAddMemsetNode(Node *, Graph, const Node *, size_t, const FillNode *);
int hipGraphAddMemcpyNode1D(Node *, Graph, const Node *, size_t, void *, const void *, size_t, int);

static void *instantiate(Graph graph) {
  void *executable;
  CHECK(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
  return executable;
}

static Graph capture(Function function, Stream stream, int launches) {
  Graph graph;
  CHECK(hipStreamBeginCapture(stream, 0));
  while (launches--)
    launch(function, stream, 0);
  CHECK(hipStreamEndCapture(stream, &graph));
  return graph;
}

/* This and the next crash HIP 7.2 if a tracer callback is registered. NUMBER times, a graph of four
 * kernels is launched and destroyed; with a second NUMBER of 1, before it has finished. */
SCENARIO(destroyed_graphs) {
  Function scale = kernel(load_kernels(), "_Z5scaleIfEvPT_");
  Stream stream = new_stream();
  for (int round = 0; round < numbers[0]; round++) {
    Graph graph = capture(scale, stream, 4);
    void *executable = instantiate(graph);
    CHECK(hipGraphLaunch(executable, stream) || (!numbers[1] && hipStreamSynchronize(stream)));
    CHECK(hipGraphExecDestroy(executable) || hipGraphDestroy(graph));
  }
  CHECK(hipDeviceSynchronize());
}

/* NUMBER times, a graph of one kernel is launched on a stream that is then destroyed. */
SCENARIO(destroyed_streams) {
  void *executable = instantiate(capture(kernel(load_kernels(), "produce"), new_stream(), 1));
  for (int round = 0; round < numbers[0]; round++) {
    Stream stream = new_stream();
    CHECK(hipGraphLaunch(executable, stream) || hipStreamSynchronize(stream) || hipStreamDestroy(stream));
  }
}

/* The grid's width lets a test tell the nodes apart. */
static Node add_kernel(Graph graph, Function function, unsigned width, const Node *parents, size_t count) {
  Node node;
  KernelNode parameters = {{1, 1, 1}, NULL, function, {width, 1, 1}, (void *[]){&(uint64_t){0}}, 0};
  CHECK(hipGraphAddKernelNode(&node, graph, parents, count, &parameters));
  return node;
}

static void launch_twice(Graph graph) {
  Stream stream = new_stream();
  void *executable = instantiate(graph);
  for (int round = 0; round < 2; round++)
    CHECK(hipGraphLaunch(executable, stream) || hipStreamSynchronize(stream));
}

/* A graph of 24 kernels, drawn from the seed NUMBER. Prints each edge, by the widths of its ends. */
SCENARIO(random_graph) {
  Module module = load_kernels();
  Function functions[] = {kernel(module, "produce"), kernel(module, "consume")};
  Graph graph;
  Node nodes[24], parents[24];
  CHECK(hipGraphCreate(&graph, 0));
  srand(numbers[0]);
  for (int node = 0; node < 24; node++) {
    size_t count = 0;
    for (int parent = 0; parent < node; parent++)
      if (rand() % node < 1 + node % 2)
        parents[count++] = nodes[parent], printf("%d %d\n", parent + 1, node + 1);
    nodes[node] = add_kernel(graph, functions[rand() % 2], node + 1, parents, count);
  }
  launch_twice(graph);
}

/* Two kernels that are alike follow a first. Only the first of them leads to the kernel of width 2. */
SCENARIO(twin_nodes) {
  Module module = load_kernels();
  Function produce = kernel(module, "produce"), consume = kernel(module, "consume");
  Graph graph;
  CHECK(hipGraphCreate(&graph, 0));
  Node root = add_kernel(graph, produce, 1, NULL, 0);
  Node twins[] = {add_kernel(graph, consume, 1, &root, 1), add_kernel(graph, consume, 1, &root, 1)};
  add_kernel(graph, produce, 3, &twins[1], 1);
  add_kernel(graph, produce, 2, &twins[0], 1);
  launch_twice(graph);
}

/* An upload and a fill, then an empty node, then a child graph of two kernels, then a kernel. */
SCENARIO(mixed_nodes) {
  enum { BYTES = 4 << 20, TO_DEVICE = 1 };
  Module module = load_kernels();
  Graph graph, child;
  Node first[2], empty, inner;
  char *device, *host;
  CHECK(hipMalloc(&device, 2 * BYTES) || hipHostMalloc(&host, BYTES, 0));
  CHECK(hipGraphCreate(&graph, 0) || hipGraphCreate(&child, 0));
  CHECK(hipGraphAddMemcpyNode1D(&first[0], graph, NULL, 0, device, host, BYTES, TO_DEVICE));
  CHECK(hipGraphAddMemsetNode(&first[1], graph, NULL, 0, &(FillNode){device + BYTES, 4, 1, 0, 7, BYTES / 4}));
  CHECK(hipGraphAddEmptyNode(&empty, graph, first, 2));
  inner = add_kernel(child, kernel(module, "produce"), 1, NULL, 0);
  add_kernel(child, kernel(module, "consume"), 1, &inner, 1);
  CHECK(hipGraphAddChildGraphNode(&inner, graph, &empty, 1, child));
  add_kernel(graph, kernel(module, "spin"), 1, &inner, 1);
  launch_twice(graph);
}
