"""`convnet`: a small convolutional network on whole maps, in which one eddy can act on another."""
