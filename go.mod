module github.com/lockstep/lockstep

go 1.26
