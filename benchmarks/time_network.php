<?php
// Times the network in the checkout $argv[1], on the rows and weights read as JSON from stdin.

require "$argv[1]/src/Dataset.php";
require "$argv[1]/src/NeuralNetwork.php";

function get_cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

$input = json_decode(stream_get_contents(STDIN), true);
$scale = fn ($images) => array_map(fn ($image) => array_map(fn ($p) => $p / 255.0, $image), $images);
$training = new MNIST\Dataset($scale($input['train'][0]), $input['train'][1]);
[$images, $labels] = [$scale($input['test'][0]), $input['test'][1]];
$network = new MNIST\NeuralNetwork();
foreach (['W', 'b'] as $name) {
    (new ReflectionProperty($network, $name))->setValue($network, $input[$name]);
}

[$cpu, $wall, $trace] = [get_cpu_seconds(), microtime(true), []];
for ($batch = 0; $batch < $training->getSize() / 100; $batch++) {
    $loss = $network->trainingStep($training->getBatch(100, $batch), 0.5) / 100;
    $correctCount = 0;
    foreach ($images as $row => $image) {
        $probabilities = $network->hypothesis($image);
        $correctCount += (int) ($probabilities[$labels[$row]] == max($probabilities));
    }
    $trace[] = [$loss, $correctCount];
}
echo json_encode(['trace' => $trace, 'cpu' => get_cpu_seconds() - $cpu, 'wall' => microtime(true) - $wall]);
