<?php

// Serves the site, and below each of these paths the same site as another host would run it.

$hosts = [
    'no-trash' => fn () => define('EMPTY_TRASH_DAYS', 0),
    'filtered' => fn () => define('DISALLOW_UNFILTERED_HTML', true),
    'production' => fn () => define('WP_ENVIRONMENT_TYPE', 'production'),
    'no-authorization' => function () {
        unset($_SERVER['HTTP_AUTHORIZATION'], $_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW']);
    },
    'moved' => function () {
        header('Location: ' . getenv('WORDPRESS_URL') . '/', true, 301);
        exit;
    },
    'theme' => fn () => $_GET = [],
];

$first = explode('/', $_SERVER['REQUEST_URI'])[1];
if (!isset($hosts[$first])) {
    return false;
}
$hosts[$first]();
$_SERVER['REQUEST_URI'] = substr($_SERVER['REQUEST_URI'], strlen($first) + 1);
$_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
