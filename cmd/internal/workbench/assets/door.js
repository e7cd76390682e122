'use strict';

// Storage belongs to one port, which a cookie does not. It keeps this browser's own path and its key for changes.
const door = document.querySelector('main').dataset;
const base = localStorage.getItem('base');
if (door.csrf) {
  localStorage.setItem('base', door.base);
  localStorage.setItem('csrf ' + door.base, door.csrf);
  location.replace(document.querySelector('main a').href);
} else if ('seek' in door && base && ('fromOutside' in door || !location.pathname.startsWith(base))) {
  location.replace(base + door.seek);
}
