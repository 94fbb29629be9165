package registry

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"

	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

// maxFormSize leaves room for a form's headers, and for fields that are not read.
const maxFormSize = store.MaxChartSize + store.MaxProvenanceSize + 1<<20

// uploaded is what a POST has brought: an archive, a .prov file or both.
type uploaded struct {
	// archive has no name. It is not in the store, since only its content tells whether the caller may push it.
	archive    *os.File
	provenance *signature.Provenance
	// exists is the answer if it is stored already.
	exists *refusal
}

func (u *uploaded) close() {
	if u.archive != nil {
		_ = u.archive.Close() // it is thrown away
	}
}

// read takes a form with the fields chart and prov, or else an archive as the whole body.
func (u *uploaded) read(w http.ResponseWriter, r *http.Request, disk *store.Disk) error {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // curl calls a raw body a form of another type
	if mediaType != "multipart/form-data" {
		u.exists = errFileExists
		return u.readArchive(body(w, r), r.ContentLength, disk)
	}
	u.exists = errChartExists
	limited, err := limitTo(body(w, r), r.ContentLength, maxFormSize, "the form")
	if err != nil {
		return err
	}
	form := multipart.NewReader(limited, parameters["boundary"])
	for {
		part, err := form.NextPart()
		if err == io.EOF { // not errors.Is: a form that is cut short wraps it
			break
		} else if err != nil {
			return formError(err)
		}
		if err := u.readField(part, disk); err != nil {
			return err
		}
	}
	if u.archive == nil && u.provenance == nil {
		return refuse(http.StatusBadRequest, codeUploadInvalid, "the form has no field chart or prov; send the archive as in curl -F chart=@FILE.tgz")
	}
	return nil
}

func (u *uploaded) readField(part *multipart.Part, disk *store.Disk) error {
	switch name := part.FormName(); {
	case name == "chart" && u.archive != nil, name == "prov" && u.provenance != nil:
		return refuse(http.StatusBadRequest, codeUploadInvalid, "the form has the field %s twice; upload one chart at a time", name)
	case name == "chart":
		return u.readArchive(formField{part}, -1, disk)
	case name == "prov":
		return u.readProvenance(formField{part}, -1)
	default:
		return nil
	}
}

// readArchive takes a negative size as unknown.
func (u *uploaded) readArchive(content io.Reader, size int64, disk *store.Disk) error {
	content, err := limitTo(content, size, store.MaxChartSize, "the chart")
	if err != nil {
		return err
	}
	u.archive, err = os.CreateTemp(disk.TempDir(), "upload")
	if err != nil {
		return store.Explain(err)
	}
	if err := os.Remove(u.archive.Name()); err != nil {
		return err
	}
	_, err = io.Copy(u.archive, disk.Reclaiming(content))
	return store.Explain(err)
}

func (u *uploaded) readProvenance(content io.Reader, size int64) error {
	content, err := limitTo(content, size, store.MaxProvenanceSize, "the .prov file")
	if err != nil {
		return err
	}
	text, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	u.provenance, err = signature.ParseProvenance(text)
	if err != nil {
		return refuse(http.StatusBadRequest, codeManifestInvalid, "the .prov file: %v; send it as helm package --sign wrote it", err)
	}
	return nil
}

// fromStart returns a reader of the whole archive.
func (u *uploaded) fromStart() io.Reader {
	return io.NewSectionReader(u.archive, 0, store.MaxChartSize)
}

// formField is a part whose errors are the client's fault.
type formField struct{ *multipart.Part }

func (f formField) Read(p []byte) (int, error) {
	n, err := f.Part.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = formError(err)
	}
	return n, err
}

func formError(err error) error {
	if refusal, ok := errors.AsType[*refusal](err); ok {
		return refusal
	}
	return refuse(http.StatusBadRequest, codeUploadInvalid, "the form cannot be read: %.300v; leave its Content-Type to the client, as curl -F chart=@FILE.tgz does", err)
}
