// Recognises handwritten digits with a compiled model. In models/example:
//
//	tensorc compile digits.onnx -o out/libdigits.a
//	CGO_CFLAGS=-I$PWD/out CGO_LDFLAGS=-L$PWD/out go run go/main.go held_out.txt
package main

/*
#cgo LDFLAGS: -ldigits -lm
#include "digits.h"

// C may not be given a Go struct that holds a Go pointer, so the tensor is made here.
static tensorc_status classify(tensorc_context *context, float *images, int64_t count,
                               tensorc_tensor *output) {
  tensorc_tensor input = {.data = images, .type = TENSORC_F32, .rank = 4, .shape = {count, 1, 8, 8}};
  return tensorc_run(context, &input, 1, output, 1);
}
*/
import "C"

import (
	"fmt"
	"log"
	"os"
	"unsafe"
)

// Each line holds a digit, then its pixels as the letters a (blank) to q (full).
func readImages(path string) (labels []int, images [][64]C.float) {
	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	for {
		var label int
		var letters string
		var image [64]C.float
		if _, err := fmt.Fscan(file, &label, &letters); err != nil {
			return
		}
		for pixel := range image {
			image[pixel] = C.float(letters[pixel]-'a') / 16
		}
		labels, images = append(labels, label), append(images, image)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: digits held_out.txt")
	}
	labels, images := readImages(os.Args[1])
	if len(images) == 0 {
		log.Fatal("the file holds no images")
	}

	var context *C.tensorc_context
	if status := C.tensorc_context_create(C.digits_model(), nil, &context); status != C.TENSORC_OK {
		log.Fatal(C.GoString(C.tensorc_status_string(status)))
	}
	defer C.tensorc_context_destroy(context)

	// An output with no data is placed in the context, and lasts until the next run.
	var output C.tensorc_tensor
	if C.classify(context, &images[0][0], C.int64_t(len(images)), &output) != C.TENSORC_OK {
		log.Fatal(C.GoString(C.tensorc_context_error(context)))
	}
	correct := 0
	for image, probabilities := range unsafe.Slice((*[10]float32)(output.data), len(images)) {
		best := 0
		for digit, probability := range probabilities {
			if probability > probabilities[best] {
				best = digit
			}
		}
		if best == labels[image] {
			correct++
		}
	}
	fmt.Printf("%d of %d held-out digits are right\n", correct, len(labels))
}
