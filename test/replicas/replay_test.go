package replicas_test

import (
	"os"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = DescribeTable("Replaying a stream of 30 MiB pulls less than twice that from PostgreSQL", func(pieceBytes int) {
	const streamBytes = 30 << 20
	begin(newPostgres())
	work := w.Tool("work", world.Background)
	stream, _ := startTask(w.Manager)
	Expect(stream.Close()).To(Succeed())
	call, piece := work.Next(), strings.Repeat("x", pieceBytes)
	for range streamBytes / pieceBytes {
		call.Output(strconv.Quote(piece))
	}
	call.Return(`"found"`)
	expectOutcome(result(`"found"`))

	// A replica that starts now can have none of the stream in memory.
	link := must(postgres().NewLink(0))
	DeferCleanup(link.Close)
	reader := newManager(os.Getenv("OFFSTAGE_MANAGER"), link.URL(w.Manager.Database))
	Expect(reader.Start(w.Ctx)).To(Succeed())
	before := link.BytesFromServer()
	replayed := 0
	for _, output := range outputs(view(reader, firstRun, "").Rest()) {
		replayed += len(output)
	}
	Expect(replayed).To(Equal(streamBytes))
	Expect(link.BytesFromServer() - before).To(BeNumerically("<", 2*streamBytes))
},
	Entry("in small pieces", 8<<10),
	Entry("in large pieces", 512<<10),
)
