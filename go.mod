module github.com/lockstep/lockstep

go 1.26

require github.com/x448/float16 v0.8.4 // indirect
